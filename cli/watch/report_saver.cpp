#include "watch/report_saver.hpp"

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <map>
#include <nlohmann/json.hpp>
#include <print>

#include "report/json.hpp"
#include "support/files.hpp"
#include "support/strings.hpp"
#include "watch/process_files.hpp"

namespace gcm::cli {
namespace {

// Trades interruptions of the program against how far its heap overshoots Settings::heap_bytes.
constexpr double kHeapPollSeconds = 0.2;

}  // namespace

ReportSaver::ReportSaver(Settings settings) : settings_(std::move(settings)) {
  if (settings_.interval_seconds == 0 && settings_.heap_bytes == 0) return;
  checked(access((settings_.output_directory / ".").c_str(), W_OK),
          std::format("write reports to {}", settings_.output_directory.native()));
  // The main thread reads signals from a signalfd, so this one must not receive any.
  sigset_t all_signals;
  sigset_t previous_mask;
  sigfillset(&all_signals);
  pthread_sigmask(SIG_SETMASK, &all_signals, &previous_mask);
  thread_ = std::jthread([this](const std::stop_token& stop) { poll_descendants(stop); });
  pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
}

void ReportSaver::poll_descendants(const std::stop_token& stop) {
  using Seconds = std::chrono::duration<double>;
  const Seconds interval{settings_.interval_seconds};
  const Seconds poll_interval = settings_.heap_bytes != 0 ? Seconds{kHeapPollSeconds} : interval;
  auto interval_start = std::chrono::steady_clock::now();
  std::map<pid_t, ProcessState> states;
  std::mutex mutex;
  std::unique_lock lock{mutex};
  std::condition_variable_any stopped;
  while (!stopped.wait_for(lock, stop, poll_interval, [&] { return stop.stop_requested(); })) {
    const auto now = std::chrono::steady_clock::now();
    const bool is_interval_over = interval.count() != 0 && now - interval_start >= interval;
    if (is_interval_over) interval_start = now;
    std::map<pid_t, ProcessState> running;
    for (const pid_t process : list_descendants(getpid())) {
      ProcessState& state = running[process] = states[process];
      try {
        save_due_reports(process, is_interval_over, state);
      } catch (const std::exception& error) {
        if (kill(process, 0) != 0 || std::exchange(state.has_failed, true)) continue;
        std::println(stderr, "gcmalloc: cannot save a report: {}", printable(error.what()));
      }
    }
    states = std::move(running);
  }
}

void ReportSaver::save_due_reports(pid_t process, bool is_interval_over,
                                   ProcessState& state) const {
  if (!can_receive_request(process) ||
      get_library_state(find_process_directory(process)) == LibraryState::kAbsent) {
    return;
  }
  const ProcessClient client{process};
  bool is_heap_due = false;
  if (settings_.heap_bytes != 0 && !state.has_heap_report) {
    const auto statistics = client.request_statistics();
    is_heap_due = statistics && statistics->at("bytes").at("heap") >= settings_.heap_bytes;
  }
  const auto report = is_heap_due || is_interval_over ? client.request_report() : std::nullopt;
  if (!report) return;
  if (is_heap_due) save_report(process, "heap", *report);
  if (is_interval_over) save_report(process, state.has_first_report ? "latest" : "first", *report);
  state.has_heap_report |= is_heap_due;
  state.has_first_report |= is_interval_over;
}

// Atomically, since the OOM killer may end this process too.
void ReportSaver::save_report(pid_t process, std::string_view label, const Report& report) const {
  const auto path = settings_.output_directory / std::format("gcmalloc-{}-{}.json", process, label);
  const auto temporary_path = std::filesystem::path{path}.concat(".tmp");
  write_file(temporary_path, to_json(report));
  std::filesystem::rename(temporary_path, path);
}

}  // namespace gcm::cli
