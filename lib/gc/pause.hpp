#pragma once

#include <optional>

#include "gc/statistics_recorder.hpp"
#include "gc/timeline.hpp"
#include "gc/worker_pool.hpp"
#include "roots/thread_suspender.hpp"

namespace gcm {

// A stop of the world that outlasts the function that began it, and is timed. For the coordinator.
class Pause {
 public:
  Pause(ThreadSuspender& suspender, const WorkerPool& workers, Timeline& timeline,
        StatisticsRecorder& statistics)
      : suspender_(suspender), workers_(workers), timeline_(timeline), statistics_(statistics) {}

  [[nodiscard]] Status begin() {
    began_ = os::now();
    phase_.emplace(timeline_, "pause");
    const Status status = scope_.emplace(suspender_, workers_.threads()).outcome();
    if (!status) end();
    return status;
  }

  // Does nothing outside a pause.
  void end() {
    if (!scope_) return;
    scope_.reset();
    phase_.reset();
    const Duration length = os::now() - began_;
    statistics_.update([length](Statistics& statistics) { statistics.pauses.add(length); });
  }

  [[nodiscard]] bool is_active() const { return scope_.has_value(); }
  [[nodiscard]] Instant began() const { return began_; }

 private:
  ThreadSuspender& suspender_;
  const WorkerPool& workers_;
  Timeline& timeline_;
  StatisticsRecorder& statistics_;
  Instant began_;
  std::optional<Timeline::Phase> phase_;
  std::optional<StopTheWorldScope> scope_;
};

}  // namespace gcm
