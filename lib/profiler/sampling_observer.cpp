#include "profiler/sampling_observer.hpp"

namespace gcm::leaks {

void* SamplingObserver::observe_allocation(const Request& request, AllocateFunction allocate) {
  if (this_thread.is_in_collector) return allocate(request);
  const bool is_in_burst = sampler_.should_sample();
  if (allows_fast_path_ && this_thread.cache != nullptr) {
    this_thread.fast_path_cache =
        Sampler::is_thread_in_burst() ? &empty_thread_cache : this_thread.cache;
  }
  const bool can_have_header = request.alignment <= Sampler::kHeaderSize &&
                               request.size < kMaxHeapSize && !is_handle_or_movable(request.kind);
  const auto stack = is_in_burst && can_have_header
                         ? recorder_.record(request.caller, request.function)
                         : std::nullopt;
  if (!stack) return allocate(request);
  Request with_header = request;
  with_header.size += Sampler::kHeaderSize;
  void* block = allocate(with_header);
  return block != nullptr ? sampler_.add(block, *stack) : nullptr;
}

void SamplingObserver::before_free(const gcm::Block& block, const void* pointer) {
  if (address_of(pointer) != block.range.begin) sampler_.remove(block);
}

bool SamplingObserver::observe_resize(const gcm::Block& block, const void* pointer,
                                      const Request& request, FunctionRef<bool()> resize) {
  const std::size_t header_size = address_of(pointer) - block.range.begin;
  if (header_size == 0) return resize();
  return stays_in_place(request.size, get_usable_size(block.range.size()) - header_size);
}

std::size_t SamplingObserver::get_header_size(const gcm::Block& block) const {
  const void* after_header = pointer_to(block.range.begin + Sampler::kHeaderSize);
  return sampler_.is_sample(block, after_header) ? Sampler::kHeaderSize : 0;
}

}  // namespace gcm::leaks
