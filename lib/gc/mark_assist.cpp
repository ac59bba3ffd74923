#include "gc/mark_assist.hpp"

#include <algorithm>

namespace gcm {
namespace {

// The cycle may need a lock that the waiting thread holds, as pthread_create does.
constexpr Duration kOverrunTimeout = 1s;

}  // namespace

void MarkAssist::begin(const CyclePlan& plan) {
  const AssistController controller(plan, pause_goal_);
  {
    const MutexLock locked(controller_lock_);
    controller_ = controller;
  }
  growth_at_start_ = heap_.net_growth();
  blocked_thread_count_ = 0;
  mode_ = Mode::kPaced;
  heap_.caches().set_report_interval(
      std::min(controller.get_report_interval(), ThreadCacheRegistry::kMaxReportInterval));
  is_marking_ = 1;
}

void MarkAssist::tighten() {
  mode_ = Mode::kTightened;
  heap_.caches().set_report_interval(AssistController::kMinReportInterval);
}

void MarkAssist::relax() {
  mode_ = Mode::kRelaxed;
  heap_.caches().set_report_interval(ThreadCacheRegistry::kMaxReportInterval);
}

void MarkAssist::end() {
  is_marking_ = 0;
  relax();
  if (waiter_count_ != 0) os::futex_wake(is_marking_);
}

AssistController MarkAssist::get_controller() {
  const MutexLock locked(controller_lock_);
  return controller_;
}

std::size_t MarkAssist::get_growth() const {
  return std::max<std::ptrdiff_t>(heap_.net_growth() - growth_at_start_, 0);
}

bool MarkAssist::is_behind() {
  const Mode mode = mode_;
  if (mode == Mode::kRelaxed) return get_controller().is_overrun(get_growth());
  return mode == Mode::kTightened ||
         get_controller().is_behind(get_growth(), marker_.marked_bytes());
}

void MarkAssist::assist(std::size_t bytes) {
  const AssistController controller = get_controller();
  const bool is_overrun = controller.is_overrun(get_growth());
  const Instant deadline =
      os::now() + (is_overrun ? kOverrunTimeout : controller.get_assist_time(bytes));
  while (is_marking() && os::now() < deadline) {
    if (!is_overrun) {
      marker_.help(deadline);
      if (os::spin_until([this] { return marker_.is_draining() || !is_marking(); }, 20us)) continue;
    }
    const unsigned waiters = ++waiter_count_;
    if (is_overrun && waiters > blocked_thread_count_) blocked_thread_count_ = waiters;
    os::futex_wait(is_marking_, 1, is_overrun ? deadline : std::min(deadline, os::now() + 100us));
    --waiter_count_;
  }
}

}  // namespace gcm
