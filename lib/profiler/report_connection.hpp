#pragma once

#include <sys/resource.h>

#include <optional>
#include <span>

#include "profiler/protocol.hpp"

namespace gcm::leaks {

// A connection to the gcmalloc command, for one message. Async-signal-safe.
class ReportConnection {
 public:
  // The server has to send `server.secret`. If that is zero, it has to run as root, as the
  // process's user or as `initial_user`.
  explicit ReportConnection(const ServerAddress& server, uid_t initial_user = 0);
  ~ReportConnection();
  ReportConnection(const ReportConnection&) = delete;
  ReportConnection& operator=(const ReportConnection&) = delete;

  [[nodiscard]] bool is_connected() const { return is_connected_; }
  // Returns the byte that the server responds with, or 0.
  char send(MessageType type, std::span<const char> body) const;

 private:
  void open_socket();
  [[nodiscard]] bool authenticate_server(uid_t initial_user) const;
  void send_all(std::span<const char> bytes) const;

  const int secret_;
  std::optional<rlimit> limit_to_restore_;
  int socket_ = -1;
  bool is_connected_ = false;
};

}  // namespace gcm::leaks
