// What the two ends of a connection must agree on.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace shoal {

inline constexpr std::string_view kDefaultAddress = "127.0.0.1:50051";

// Of HOST:PORT, if it is that.
std::optional<int> PortOf(std::string_view address);
// Without the brackets of an IPv6 address.
std::string HostOf(std::string_view address);
std::string WithPort(std::string_view address, int port);
// Whether it is a Unix socket or on loopback.
bool IsLocal(std::string_view address);
// The name under which a server stores its operator key (keys.h). The port is part of it so that
// another user's server cannot be handed the key by claiming the same instance.
std::string OperatorKeyName(std::string_view server_instance, std::string_view address);

inline constexpr int kMaxNameLength = 100;  // Of an arena or a label, in bytes.

// gRPC's default of 4 MiB is too small for a batch.
inline constexpr int kMaxMessageBytes = 128 << 20;

// A client pings this often, and gives a silent server this long again. The server never pings, so
// that a client under a debugger or Ctrl-Z keeps its connection.
inline constexpr int kKeepaliveMs = 10'000;

inline constexpr std::pair<const char*, int> kChannelSettings[] = {
    {"grpc.max_receive_message_length", kMaxMessageBytes},
    {"grpc.max_send_message_length", kMaxMessageBytes},
    // A fixed, wide window lets a whole reply go out at once, with no probing pings.
    {"grpc.http2.bdp_probe", 0},
    {"grpc.http2.lookahead_bytes", 8 << 20},
    {"grpc.http2.max_frame_size", (16 << 20) - 1},
    {"grpc.http2.max_pings_without_data", 0},
    {"grpc.http2.min_ping_interval_without_data_ms", kKeepaliveMs / 2},
    {"grpc.keepalive_permit_without_calls", 1},
    {"grpc.enable_channelz", 0},
};

// By default gRPC reads sockets on threads of its own, and waking those and then the thread that
// waits takes longer than the rest of a small step. After this the waiting thread reads for itself.
// gRPC takes the setting only from the environment, when it starts. A user's own setting stays.
void PollOnWaitingThreads();

// Keeps freed message buffers in the process. By default glibc returns each to the kernel, and
// faulting the pages in again costs more than sending them. Call it first in main.
void KeepFreedMemory();

}  // namespace shoal
