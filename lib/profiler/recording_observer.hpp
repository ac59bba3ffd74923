#pragma once

#include "profiler/allocation_observer.hpp"
#include "profiler/allocation_table.hpp"
#include "profiler/stack_recorder.hpp"

namespace gcm::leaks {

class HeapProfiler;

// Records the stack and the size of every block, for `watch=leaks` and `watch=check`.
class RecordingObserver final : public AllocationObserver {
 public:
  RecordingObserver(HeapProfiler& profiler, const PageMap& page_map)
      : profiler_(profiler), page_map_(page_map) {}

  void* observe_allocation(const Request& request, AllocateFunction allocate) override;
  void before_free(const Block& block, const void* pointer) override;
  bool observe_resize(const Block& block, const void* pointer, const Request& request,
                      FunctionRef<bool()> resize) override;
  [[nodiscard]] std::size_t get_header_size(const Block& /*block*/) const override { return 0; }
  void on_loader_activity() override;

  AllocationTable& table() { return table_; }

 private:
  std::optional<StackId> record_stack(const Request& request);
  void erase_record(const Block& block);

  HeapProfiler& profiler_;
  const PageMap& page_map_;
  AllocationTable table_;
};

}  // namespace gcm::leaks
