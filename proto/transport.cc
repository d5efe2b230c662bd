#include "proto/transport.h"

#include <arpa/inet.h>
#include <malloc.h>

#include <cstdlib>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace shoal {

std::optional<int> PortOf(std::string_view address) {
  const size_t colon = address.rfind(':');
  int port = 0;
  if (colon == 0 || colon == std::string_view::npos ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port < 0 || port > 65535) {
    return std::nullopt;
  }
  return port;
}

std::string HostOf(std::string_view address) {
  return std::string(
      absl::StripSuffix(absl::StripPrefix(address.substr(0, address.rfind(':')), "["), "]"));
}

std::string WithPort(std::string_view address, int port) {
  return absl::StrCat(address.substr(0, address.rfind(':')), ":", port);
}

bool IsLocal(std::string_view address) {
  const std::string host = HostOf(address);
  in_addr ipv4{};
  return address.starts_with("unix:") || host == "localhost" || host == "::1" ||
         (inet_pton(AF_INET, host.c_str(), &ipv4) == 1 && ntohl(ipv4.s_addr) >> 24 == 127);
}

std::string OperatorKeyName(std::string_view server_instance, std::string_view address) {
  return absl::StrCat("server-", server_instance, "-", address.substr(address.rfind(':') + 1));
}

void PollOnWaitingThreads() {
  setenv("GRPC_EXPERIMENTS", "-event_engine_client,-event_engine_listener", /*replace=*/0);
}

void KeepFreedMemory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

}  // namespace shoal
