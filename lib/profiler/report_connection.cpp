#include "profiler/report_connection.hpp"

#include <sys/time.h>

#include <cerrno>

#include "platform/linux/system_calls.hpp"

namespace gcm::leaks {
namespace {

// A command that has been suspended must not hang the program.
constexpr timeval kSocketTimeout{.tv_sec = 10, .tv_usec = 0};

}  // namespace

ReportConnection::ReportConnection(const ServerAddress& server, uid_t initial_user)
    : secret_(server.secret) {
  open_socket();
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO}) {
    os::sys::setsockopt(socket_, SOL_SOCKET, option, kSocketTimeout);
  }
  is_connected_ = os::sys::connect(socket_, make_socket_address(server.socket_number)) == 0 &&
                  authenticate_server(initial_user);
}

ReportConnection::~ReportConnection() {
  if (socket_ >= 0) os::sys::close(socket_);
  if (limit_to_restore_) os::sys::prlimit(RLIMIT_NOFILE, &*limit_to_restore_, nullptr);
}

void ReportConnection::open_socket() {
  constexpr int kType = SOCK_STREAM | SOCK_CLOEXEC;
  socket_ = static_cast<int>(os::sys::socket(AF_UNIX, kType));
  // A program that leaks memory may leak descriptors too.
  rlimit limit{};
  if (socket_ != -EMFILE || os::sys::prlimit(RLIMIT_NOFILE, nullptr, &limit) != 0) return;
  limit_to_restore_ = limit;
  limit.rlim_cur = limit.rlim_max;
  os::sys::prlimit(RLIMIT_NOFILE, &limit, nullptr);
  socket_ = static_cast<int>(os::sys::socket(AF_UNIX, kType));
}

bool ReportConnection::authenticate_server(uid_t initial_user) const {
  if (secret_ != 0) {
    int received = 0;
    return os::sys::read(socket_, &received, sizeof received) == sizeof received &&
           received == secret_;
  }
  ucred peer{};
  return os::sys::getsockopt(socket_, SOL_SOCKET, SO_PEERCRED, peer) == 0 &&
         (peer.uid == 0 || peer.uid == initial_user || peer.uid == os::sys::geteuid());
}

char ReportConnection::send(MessageType type, std::span<const char> body) const {
  if (!is_connected_) return 0;
  const char type_byte = static_cast<char>(type);
  send_all({&type_byte, 1});
  send_all(body);
  os::sys::shutdown(socket_, SHUT_WR);
  char response = 0;
  // A server that did not send a request looks up our parent, for which we have to be alive.
  if (secret_ == 0) os::sys::read(socket_, &response, 1);
  return response;
}

void ReportConnection::send_all(std::span<const char> bytes) const {
  while (!bytes.empty()) {
    const long sent = os::sys::sendto(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent <= 0) return;
    bytes = bytes.subspan(sent);
  }
}

}  // namespace gcm::leaks
