#pragma once

#include "profiler/allocation_observer.hpp"
#include "profiler/sampler.hpp"
#include "profiler/stack_recorder.hpp"

namespace gcm::leaks {

// Passes bursts of allocations to a Sampler, for `watch=sample`.
class SamplingObserver final : public AllocationObserver {
 public:
  // `allows_fast_path` is false if another option needs every call to take the slow path.
  SamplingObserver(Heap& heap, Collector& collector, StackRecorder& recorder, bool allows_fast_path)
      : sampler_(heap, collector), recorder_(recorder), allows_fast_path_(allows_fast_path) {}

  void* observe_allocation(const Request& request, AllocateFunction allocate) override;
  void before_free(const gcm::Block& block, const void* pointer) override;
  bool observe_resize(const gcm::Block& block, const void* pointer, const Request& request,
                      FunctionRef<bool()> resize) override;
  [[nodiscard]] std::size_t get_header_size(const gcm::Block& block) const override;
  void on_loader_activity() override { recorder_.before_library_loads(); }

  Sampler& sampler() { return sampler_; }

 private:
  Sampler sampler_;
  StackRecorder& recorder_;
  const bool allows_fast_path_;
};

}  // namespace gcm::leaks
