// The protocol between a process and the gcmalloc command.
//
// The command listens on an abstract socket, named by a number. A process connects only when it has
// a message, sends it and waits for the command to close the connection. So it keeps no descriptor
// that the program could close, and needs no file that a change of user or root directory could
// make inaccessible.
//
// The number comes from the option `report_to`, or with a request. A request is a queued signal,
// which the kernel lets only the process's user and root send. Its si_errno is a secret that the
// command repeats on the connection, since user ids do not identify it across user namespaces.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string_view>

// The signal would kill any other process, so the module that handles it has this ELF section.
#define GCM_MARKER_SECTION ".gcmalloc"

namespace gcm::leaks {

// The signal that suspends threads, since a program can neither block nor handle it.
inline constexpr int kRequestSignal = 33;

// A process whose own seccomp filter forbids a reply has a mapping of this name.
inline constexpr const char* kConfinedMappingName = "gcmalloc-confined";

// The first byte of a message, and the type of a request.
enum class MessageType : char {
  kLeaks = 'L',         // A snapshot. As a request: whichever kind of snapshot the process makes.
  kReclaimed = 'R',     // A snapshot.
  kHidden = 'H',        // A snapshot.
  kSites = 'A',         // A snapshot of allocation sites.
  kInterimLeaks = 'Q',  // A snapshot from a process that continues.
  kProcessEvent = 'P',
  kStatistics = 'S',  // JSON.
  kFailure = 'F',     // Why there is no snapshot.
};

// The si_value of the signal.
struct RequestValue {
  std::uint32_t socket_number;
  std::uint32_t message_type;
};

struct ServerAddress {
  std::uint32_t socket_number = 0;
  int secret = 0;  // Zero for `report_to`.
};

inline sockaddr_un make_socket_address(std::uint32_t socket_number) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  char* digits = std::ranges::copy(std::string_view{"gcmalloc-"}, address.sun_path + 1).out;
  std::to_chars(digits, std::end(address.sun_path), socket_number);
  return address;
}

}  // namespace gcm::leaks
