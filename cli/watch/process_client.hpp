#pragma once

#include <csignal>
#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "report/report.hpp"
#include "support/descriptor.hpp"
#include "watch/message.hpp"

namespace gcm::cli {

// Sends requests to a running process. Each function throws if the process does not run under
// gcmalloc or does not reply, and returns nothing if it has ended.
class ProcessClient {
 public:
  // Throws if there is no such process, or it is another user's.
  explicit ProcessClient(pid_t process);

  // In the format of `stats=FILE`.
  [[nodiscard]] std::optional<nlohmann::ordered_json> request_statistics() const;
  [[nodiscard]] std::optional<Report> request_report() const;

  // If so, its seccomp filter forbids a reply.
  [[nodiscard]] bool is_confined() const;

 private:
  void release_child(pid_t child, siginfo_t request) const;
  [[nodiscard]] std::optional<Message> send_request(MessageType type) const;
  [[nodiscard]] bool has_ended() const;

  pid_t process_;
  Descriptor pidfd_;  // Unlike the id, it cannot come to mean another process.
};

}  // namespace gcm::cli
