// Takes a port for the viewer's page or the server's metrics.
#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>

#include "proto/transport.h"

namespace shoal {

// Binds an httplib server to HOST:PORT, and returns the port, which 0 leaves to the system. The
// type is open because httplib's differs with and without TLS.
std::optional<int> BindHttp(auto& server, const std::string& address) {
  // The library's default would let another program share the port.
  server.set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
  });
  const std::optional<int> port = PortOf(address);
  if (!port) return std::nullopt;
  if (*port != 0) return server.bind_to_port(HostOf(address), *port) ? port : std::nullopt;
  const int chosen = server.bind_to_any_port(HostOf(address));
  return chosen < 0 ? std::nullopt : std::optional(chosen);
}

}  // namespace shoal
