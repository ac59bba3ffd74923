#include "watch/process_client.hpp"

#include <poll.h>
#include <sys/syscall.h>

#include <array>
#include <bit>
#include <chrono>
#include <csignal>
#include <nlohmann/json.hpp>
#include <random>

#include "symbols/build_report.hpp"
#include "watch/process_files.hpp"
#include "watch/report_server.hpp"

namespace gcm::cli {
namespace {

// A thread that is interrupted inside the allocator or during a cycle drops the request.
constexpr std::chrono::milliseconds kRequestInterval{20};
constexpr std::chrono::seconds kReplyTimeout{10};

// A report by site lists only what cycles have found, so it must say if they found nothing.
void add_coverage(Report& report, const nlohmann::ordered_json& statistics) {
  const auto& cycles = statistics.at("cycles");
  std::string reason;
  if (const auto& cause = statistics.at("why_not_reclaiming"); !cause.is_null()) {
    reason = "it is not reclaiming: " + cause.get<std::string>();
  } else if (cycles.at("full") == 0 && cycles.at("minor") == 0) {
    reason = "its heap has not grown enough for a collection cycle";
  } else if (!report.has_leaks() && statistics.at("bytes").at("reclaimed") != 0) {
    reason = "it has reclaimed blocks, but reserve=0 and stress= record no sites; use watch=sample";
  }
  if (!reason.empty()) report.unexamined.emplace_back(report.processes.front(), reason);
}

}  // namespace

ProcessClient::ProcessClient(pid_t process)
    : process_(process),
      pidfd_(syscall(SYS_pidfd_open, process, 0), std::format("find process {}", process)) {
  if (kill(process, 0) != 0 && errno == EPERM) {
    throw Error("process {} is another user's; only that user or root may ask it", process);
  }
}

bool ProcessClient::has_ended() const {
  pollfd ended{pidfd_.number(), POLLIN, 0};
  return poll(&ended, 1, 0) > 0;
}

bool ProcessClient::is_confined() const {
  return get_library_state(find_process_directory(process_)) == LibraryState::kConfined;
}

// A process with a large heap replies from a copy-on-write child, which it reaps at a request.
void ProcessClient::release_child(pid_t child, siginfo_t request) const {
  pollfd ended{static_cast<int>(syscall(SYS_pidfd_open, child, 0)), POLLIN, 0};
  if (ended.fd < 0) return;
  poll(&ended, 1, std::chrono::milliseconds{kReplyTimeout}.count());
  close(ended.fd);
  request.si_value = std::bit_cast<sigval>(
      leaks::RequestValue{0, static_cast<std::uint32_t>(MessageType::kLeaks)});
  if (can_receive_request(process_)) {
    syscall(SYS_pidfd_send_signal, pidfd_.number(), request.si_signo, &request, 0);
  }
}

std::optional<Message> ProcessClient::send_request(MessageType type) const {
  const std::filesystem::path directory = find_process_directory(process_);
  const LibraryState state = get_library_state(directory);
  if (state == LibraryState::kExiting || has_ended()) return std::nullopt;
  if (state == LibraryState::kAbsent) {
    throw Error("process {} does not run under gcmalloc", process_);
  }
  if (state == LibraryState::kConfined) {
    throw Error("process {} has installed a seccomp filter that forbids a reply", process_);
  }

  siginfo_t info{};
  info.si_signo = leaks::kRequestSignal;
  info.si_code = SI_QUEUE;
  info.si_errno = static_cast<int>(std::random_device{}() | 1);
  const ReportServer server{directory, info.si_errno};
  info.si_value = std::bit_cast<sigval>(
      leaks::RequestValue{server.socket_number(), static_cast<std::uint32_t>(type)});

  const auto deadline = std::chrono::steady_clock::now() + kReplyTimeout;
  while (std::chrono::steady_clock::now() < deadline) {
    if (can_receive_request(process_) &&
        syscall(SYS_pidfd_send_signal, pidfd_.number(), info.si_signo, &info, 0) != 0 &&
        errno != ESRCH) {
      throw Error("cannot signal process {}: {}", process_, std::strerror(errno));
    }
    std::array<pollfd, 2> events{{{server.descriptor(), POLLIN, 0}, {pidfd_.number(), POLLIN, 0}}};
    checked(poll(events.data(), events.size(), kRequestInterval.count()), "wait for a reply");
    const auto& [connected, ended] = events;
    if (connected.revents != 0) {
      auto reply = server.receive([this](const ucred& peer) {
        return peer.pid == process_ || std::ranges::contains(list_descendants(process_), peer.pid);
      });
      if (reply && reply->sender != process_) release_child(reply->sender, info);
      if (reply) return reply;
    } else if (ended.revents != 0) {
      return std::nullopt;
    }
  }
  throw Error(
      "process {} did not reply within {}; it may be stopped, have listen=0, or be forbidden to "
      "open an AF_UNIX socket",
      process_, kReplyTimeout);
}

std::optional<nlohmann::ordered_json> ProcessClient::request_statistics() const {
  const auto reply = send_request(MessageType::kStatistics);
  if (!reply || reply->type != MessageType::kStatistics) return std::nullopt;
  return nlohmann::ordered_json::parse(reply->body);
}

std::optional<Report> ProcessClient::request_report() const {
  const auto reply = send_request(MessageType::kLeaks);
  if (!reply) return std::nullopt;
  Snapshot snapshot = reply->get_snapshot();
  snapshot.process.pid = process_;  // The process knows its id in its own PID namespace.
  snapshot.root_directory = find_process_directory(process_) / "root";
  Report report = build_report({&snapshot, 1});
  report.kind = reply->get_report_kind();
  if (report.kind != ReportKind::kSites) return report;
  if (const auto statistics = request_statistics()) add_coverage(report, *statistics);
  return report;
}

}  // namespace gcm::cli
