#pragma once

#include <atomic>

#include "gc/marker.hpp"
#include "gc/policy/assist_controller.hpp"

namespace gcm {

// Keeps the program from outrunning a cycle. A thread that allocates while marking is behind marks
// too, or else waits, in slices well below the pause goal. Any thread, unless stated.
class MarkAssist {
 public:
  MarkAssist(Heap& heap, Marker& marker, Duration pause_goal)
      : heap_(heap), marker_(marker), pause_goal_(pause_goal), controller_({}, pause_goal) {}

  // For the coordinator.
  void begin(const CyclePlan& plan);
  // The program dirties pages as fast as they are rescanned, so it assists at every report.
  void tighten();
  // While there is nothing to mark, threads are held back only by an overrun.
  void relax();
  void end();

  [[nodiscard]] bool is_marking() const { return is_marking_.load(std::memory_order_relaxed) != 0; }
  [[nodiscard]] std::size_t get_growth() const;
  [[nodiscard]] bool is_behind();
  // The most threads that waited at once for this cycle to end.
  [[nodiscard]] unsigned blocked_thread_count() const { return blocked_thread_count_; }

  // Before the heap grows by `bytes`.
  void assist(std::size_t bytes);

 private:
  enum class Mode : std::uint8_t { kRelaxed, kPaced, kTightened };

  AssistController get_controller();

  Heap& heap_;
  Marker& marker_;
  const Duration pause_goal_;
  Mutex controller_lock_;
  AssistController controller_;
  os::FutexWord is_marking_ = 0;
  std::atomic<Mode> mode_ = Mode::kPaced;
  std::atomic<unsigned> waiter_count_ = 0;
  std::atomic<unsigned> blocked_thread_count_ = 0;
  std::atomic<std::ptrdiff_t> growth_at_start_ = 0;
};

}  // namespace gcm
