#pragma once

#include <cstdint>
#include <filesystem>
#include <thread>

#include "watch/process_client.hpp"

namespace gcm::cli {

// Saves reports of our descendants while they run, so that one exists if they are killed:
// gcmalloc-PID-first.json and -latest.json at an interval, and -heap.json at a heap size.
class ReportSaver {
 public:
  struct Settings {
    std::filesystem::path output_directory = ".";
    double interval_seconds = 0;   // 0: never.
    std::uint64_t heap_bytes = 0;  // 0: never.
  };

  // Throws if the directory is not writable. Saves on its own thread until it is destroyed.
  explicit ReportSaver(Settings settings);

 private:
  struct ProcessState {
    bool has_first_report = false;
    bool has_heap_report = false;
    bool has_failed = false;
  };

  void poll_descendants(const std::stop_token& stop);
  void save_due_reports(pid_t process, bool is_interval_over, ProcessState& state) const;
  void save_report(pid_t process, std::string_view label, const Report& report) const;

  const Settings settings_;
  std::jthread thread_;
};

}  // namespace gcm::cli
