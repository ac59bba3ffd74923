#include "watch/report_server.hpp"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <random>

namespace gcm::cli {
namespace {

std::uint32_t make_socket_number() { return std::random_device{}() | 1; }

int open_server_socket() { return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0); }

// An unprivileged user has the capability only inside the user namespace that owns it.
bool enter_network_namespace(int network) {
  if (setns(network, CLONE_NEWNET) == 0) return true;
  const int owner = ioctl(network, NS_GET_USERNS);
  const bool entered = setns(owner, CLONE_NEWUSER) == 0 && setns(network, CLONE_NEWNET) == 0;
  close(owner);
  if (!entered) errno = EPERM;
  return entered;
}

// A socket stays in the namespace where it was created. A child that shares our descriptors creates
// it, because a user namespace cannot be left. The child has no exit signal, so only we reap it.
void replace_with_socket_in(const std::filesystem::path& namespace_path, int descriptor) {
  const std::string action = std::format("enter {}", namespace_path.native());
  const Descriptor network(open(namespace_path.c_str(), O_RDONLY | O_CLOEXEC), action);
  const auto child = static_cast<pid_t>(checked(syscall(SYS_clone, CLONE_FILES, 0), action));
  if (child == 0) {
    const int created = enter_network_namespace(network.number()) ? open_server_socket() : -1;
    const int error = created < 0 || dup3(created, descriptor, O_CLOEXEC) < 0 ? errno : 0;
    close(created);
    _exit(error);
  }
  int status = 0;
  checked(waitpid(child, &status, __WCLONE), action);
  errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
  checked(-errno, action);
}

}  // namespace

ReportServer::ReportServer()
    : socket_number_(make_socket_number()), socket_(open_server_socket(), "open a socket") {
  start_listening();
}

ReportServer::ReportServer(const std::filesystem::path& process_directory, int secret)
    : socket_number_(make_socket_number()),
      secret_(secret),
      socket_(open_server_socket(), "open a socket") {
  // The namespace of a process that has changed its user is hidden. It can still reply in ours.
  std::error_code error;
  const auto path = process_directory / "ns/net";
  const auto network = std::filesystem::read_symlink(path, error);
  if (!error && network != std::filesystem::read_symlink("/proc/self/ns/net")) {
    replace_with_socket_in(path, descriptor());
  }
  start_listening();
}

void ReportServer::start_listening() const {
  const sockaddr_un address = leaks::make_socket_address(socket_number_);
  checked(bind(descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
          "bind a socket");
  checked(listen(descriptor(), SOMAXCONN), "listen on a socket");
}

std::optional<Message> ReportServer::receive(
    const std::function<bool(const ucred&)>& is_expected,
    const std::function<char(const Message&)>& respond) const {
  const Descriptor connection(accept4(descriptor(), nullptr, nullptr, SOCK_CLOEXEC),
                              "accept a connection");
  ucred peer{};
  socklen_t size = sizeof peer;
  checked(getsockopt(connection.number(), SOL_SOCKET, SO_PEERCRED, &peer, &size),
          "identify a process");
  if (!is_expected(peer)) return std::nullopt;
  if (secret_ != 0 && send(connection.number(), &secret_, sizeof secret_, MSG_NOSIGNAL) < 0) {
    return std::nullopt;
  }

  std::string bytes;
  std::array<char, 1 << 16> chunk{};
  for (ssize_t count = 0; (count = read(connection.number(), chunk.data(), chunk.size())) > 0;) {
    bytes.append(chunk.data(), count);
  }
  if (bytes.empty()) {
    return Message{peer.pid, MessageType::kFailure, "it ended while it was reporting"};
  }
  Message message{peer.pid, static_cast<MessageType>(bytes.front()), bytes.substr(1)};
  if (respond) {
    const char response = respond(message);
    send(connection.number(), &response, 1, MSG_NOSIGNAL);
  }
  return message;
}

}  // namespace gcm::cli
