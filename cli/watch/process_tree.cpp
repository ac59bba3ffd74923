#include "watch/process_tree.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <print>

#include "launch/launch.hpp"
#include "profiler/process_event.hpp"
#include "watch/process_files.hpp"
#include "watch/report_server.hpp"

namespace gcm::cli {
namespace {

constexpr int kKilledBySignal = 128;
constexpr int kNoticeDelayMilliseconds = 2000;

sigset_t get_supervised_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
    sigaddset(&signals, signal);
  }
  return signals;
}

class Supervisor {
 public:
  explicit Supervisor(const std::function<bool(const Snapshot&)>& has_leaks)
      : has_leaks_(has_leaks),
        signals_(signalfd(-1, &supervised_, SFD_CLOEXEC), "receive signals") {}

  EndedTree run(std::vector<std::string> command, std::vector<Setting> settings) && {
    settings.push_back(make_setting("report_to", std::to_string(server_.socket_number())));
    start(command, settings);
    tracker_.expect_command(
        {.pid = static_cast<std::uint32_t>(tree_.command), .command = std::move(command)});
    for (bool announced = false; !done_;) {
      std::array<pollfd, 2> waits{
          {{server_.descriptor(), POLLIN, 0}, {signals_.number(), POLLIN, 0}}};
      const int timeout = command_ended_ && !announced ? kNoticeDelayMilliseconds : -1;
      if (checked(poll(waits.data(), waits.size(), timeout), "wait for the command") == 0) {
        std::println(stderr,
                     "gcmalloc: waiting for the processes left behind, {}; Ctrl-C ends them",
                     list_own_children());
        announced = true;
      }
      if (waits[0].revents != 0) receive_message();
      if (waits[1].revents != 0) receive_signal();
    }
    sigprocmask(SIG_SETMASK, &inherited_mask_, nullptr);
    tree_.processes = std::move(tracker_).finish();
    return std::move(tree_);
  }

 private:
  void start(std::vector<std::string> command, std::span<const Setting> settings) {
    const PreloadedCommand preloaded{std::move(command), settings};
    checked(prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt the command's orphans");
    sigprocmask(SIG_BLOCK, &supervised_, &inherited_mask_);
    const sighandler_t inherited_action = std::signal(SIGCHLD, SIG_DFL);
    tree_.command = checked(fork(), "start the command");
    if (tree_.command != 0) return;
    std::signal(SIGCHLD, inherited_action);
    sigprocmask(SIG_SETMASK, &inherited_mask_, nullptr);
    preloaded.exec();
  }

  void receive_message() {
    auto message = server_.receive(
        [](const ucred& peer) { return peer.uid == geteuid() || is_our_descendant(peer.pid); },
        [this](const Message& received) { return std::to_underlying(decide_verdict(received)); });
    if (message) tracker_.add_message(std::move(*message));
  }

  [[nodiscard]] leaks::Verdict decide_verdict(const Message& message) const {
    if (message.type != MessageType::kInterimLeaks) return leaks::Verdict::kUnknown;
    try {
      return has_leaks_(message.get_snapshot()) ? leaks::Verdict::kLeaks : leaks::Verdict::kNoLeaks;
    } catch (const Error&) {
      return leaks::Verdict::kUnknown;  // The final report fails in the same way, and says why.
    }
  }

  void receive_signal() {
    signalfd_siginfo info{};
    checked(read(signals_.number(), &info, sizeof info), "receive a signal");
    const auto signal = static_cast<int>(info.ssi_signo);
    if (signal == SIGCHLD) {
      reap_children();
    } else if (command_ended_) {
      signal_orphans(signal);
    } else if (info.ssi_code != SI_KERNEL) {  // The terminal signals the command itself.
      kill(tree_.command, signal);
    }
  }

  void signal_orphans(int signal) {
    const bool is_termination = signal == SIGINT || signal == SIGTERM;
    if (is_termination && std::exchange(has_terminated_orphans_, true)) {
      done_ = true;
      return;
    }
    // A shell makes its background jobs ignore SIGINT.
    for (const pid_t orphan : list_own_children()) kill(orphan, is_termination ? SIGTERM : signal);
  }

  void reap_children() {
    int status = 0;
    pid_t ended = 0;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
      if (ended != tree_.command) continue;
      command_ended_ = true;
      tree_.signal = WIFEXITED(status) ? 0 : WTERMSIG(status);
      tree_.status = WIFEXITED(status) ? WEXITSTATUS(status) : kKilledBySignal + tree_.signal;
    }
    done_ = ended < 0;
  }

  const std::function<bool(const Snapshot&)>& has_leaks_;
  const sigset_t supervised_ = get_supervised_signals();
  sigset_t inherited_mask_{};
  Descriptor signals_;
  ReportServer server_;
  ProcessTracker tracker_;
  EndedTree tree_;
  bool command_ended_ = false;
  bool has_terminated_orphans_ = false;
  bool done_ = false;
};

}  // namespace

EndedTree run_process_tree(std::vector<std::string> command, std::vector<Setting> settings,
                           const std::function<bool(const Snapshot&)>& has_leaks) {
  return Supervisor{has_leaks}.run(std::move(command), std::move(settings));
}

}  // namespace gcm::cli
