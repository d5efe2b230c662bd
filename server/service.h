// Serves a Gym over gRPC, in its own protocol and in dm_env_rpc, with health checks and reflection.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "server/gate.h"
#include "server/gym.h"

namespace shoal {

struct ListenOptions {
  std::string address;  // HOST:PORT, where port 0 picks one, or unix:PATH.
  std::optional<Certificate> tls;
  const Gate* gate = nullptr;
  int threads = 1;                   // That read the sockets.
  int64_t buffer_bytes = INT64_MAX;  // For messages on their way in, and again for those parsed.
};

absl::Status CannotListen(const std::string& address);

class Listener {
 public:
  // `gym` and the gate must outlive the listener.
  static absl::StatusOr<std::unique_ptr<Listener>> Start(Gym& gym, const ListenOptions& options);
  // Closes the gym, and gives the calls in flight a moment to end.
  virtual ~Listener() = default;

  // With the port that was picked.
  virtual const std::string& address() const = 0;
};

}  // namespace shoal
