#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "support/descriptor.hpp"
#include "watch/message.hpp"

namespace gcm::cli {

// The socket that processes send their messages to, as profiler/protocol.hpp describes.
class ReportServer {
 public:
  // Listens in our network namespace, for the option `report_to`.
  ReportServer();
  // Listens in the network namespace of the process with this /proc directory, for the reply to a
  // request that carries `secret`.
  ReportServer(const std::filesystem::path& process_directory, int secret);

  [[nodiscard]] std::uint32_t socket_number() const { return socket_number_; }
  // Readable when a process has connected.
  [[nodiscard]] int descriptor() const { return socket_.number(); }

  // Reads the next process's whole message. Anyone can connect, so other peers are rejected.
  // The process waits for the byte that `respond` returns.
  std::optional<Message> receive(const std::function<bool(const ucred&)>& is_expected,
                                 const std::function<char(const Message&)>& respond = {}) const;

 private:
  void start_listening() const;

  std::uint32_t socket_number_;
  int secret_ = 0;
  Descriptor socket_;
};

}  // namespace gcm::cli
