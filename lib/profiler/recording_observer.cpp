#include "profiler/recording_observer.hpp"

#include <algorithm>
#include <cstring>

#include "profiler/heap_profiler.hpp"

namespace gcm::leaks {

[[gnu::always_inline]] inline std::optional<StackId> RecordingObserver::record_stack(
    const Request& request) {
  if (this_thread.leak_check_disable_depth != 0) [[unlikely]] {
    return std::nullopt;
  }
  return profiler_.recorder().record(request.caller, request.function);
}

void* RecordingObserver::observe_allocation(const Request& request, AllocateFunction allocate) {
  profiler_.count_traffic(std::min(request.size, kGiB));
  const auto stack = record_stack(request);
  // Stale pointers from the block's previous use would hide leaks.
  Request zeroed = request;
  zeroed.zeroed = true;
  HidingDetector* detector = profiler_.detector();
  const bool is_sample = detector != nullptr && stack && detector->prepare_sample(zeroed, *stack);
  void* block = allocate(zeroed);
  if (block == nullptr) return nullptr;
  const Block allocated = *page_map_.block_at(address_of(block));
  if (is_sample) detector->add_sample(allocated, *stack);
  table_.insert(allocated, request.size, stack);
  os::keep_visible(block);
  return block;
}

void RecordingObserver::before_free(const Block& block, const void* /*pointer*/) {
  profiler_.count_traffic(block.range.size());
  erase_record(block);
}

// Never calls `resize`: pages that a large block gained in place would not be zeroed.
bool RecordingObserver::observe_resize(const Block& block, const void* /*pointer*/,
                                       const Request& request, FunctionRef<bool()> /*resize*/) {
  if (!stays_in_place(request.size, get_usable_size(block.range.size()))) return false;
  const auto stack = record_stack(request);
  const Range dropped{block.range.begin + request.size, table_.describe(block).memory.end};
  const SuspendDeferralScope deferred;  // A block that is not in table_ is not scanned.
  erase_record(block);
  if (!dropped.empty()) std::memset(pointer_to(dropped.begin), 0, dropped.size());
  table_.insert(block, request.size, stack);
  return true;
}

void RecordingObserver::on_loader_activity() { profiler_.recorder().before_library_loads(); }

void RecordingObserver::erase_record(const Block& block) {
  if (HidingDetector* detector = profiler_.detector()) detector->before_release(block);
  table_.erase(block);
}

}  // namespace gcm::leaks
