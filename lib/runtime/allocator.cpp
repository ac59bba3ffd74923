#include "runtime/allocator.hpp"

#include <sys/single_threaded.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "platform/linux/log.hpp"
#include "platform/linux/seccomp.hpp"
#include "platform/linux/syscall.hpp"
#include "profiler/stack_recorder.hpp"
#include "runtime/address_space_calls.hpp"
#include "runtime/fast_path.hpp"
#include "runtime/memory_calls.hpp"
#include "runtime/request_handler.hpp"
#include "runtime/runtime.hpp"

namespace gcm {

std::size_t usable_size_for(const Request& request) {
  if (request.size >= kMaxHeapSize) return 0;
  const SizeClass size_class = class_for(request.size, request.alignment);
  return get_usable_size(size_class == kLargeClass ? get_page_count(request.size) * kPageSize
                                                   : kSizeClasses[size_class].size);
}

Allocator::Allocator(const Options& options, Heap& heap, Collector& collector,
                     AllocationObserver* observer)
    : options_(options),
      heap_(heap),
      collector_(collector),
      observer_(observer),
      kept_libraries_(options) {
  pthread_key_create(&thread_key_, on_thread_exit);
}

BlockKind Allocator::get_kind(const Request& request) const {
  const bool is_kept =
      this_thread.allocates_uncollectable || kept_libraries_.contains(request.caller);
  return is_kept && request.kind < BlockKind::kUncollectable ? BlockKind::kUncollectable
                                                             : request.kind;
}

void* Allocator::allocate(const Request& request) {
  if (request.zeroed && fast_path::shared.loader.contains(request.caller)) note_loader_activity();
  if (const BlockKind kind = get_kind(request); kind != request.kind) {
    Request kept = request;
    kept.kind = kind;
    return allocate(kept);
  }
  if (observer_ == nullptr) return allocate_unobserved(request);
  return observer_->observe_allocation(
      request, [this](const Request& observed) { return allocate_unobserved(observed); });
}

void* Allocator::allocate_unobserved(const Request& request) {
  if (const std::size_t step = options_.stress; step != 0 && request.size < kMaxHeapSize) {
    if ((allocated_under_stress_ += request.size + 1) >= step) {
      allocated_under_stress_ = 0;
      collector_.scheduler().start_cycle();
    }
  }
  void* block = try_allocate(request);
  if (block == nullptr && request.size < kMaxHeapSize) [[unlikely]] {
    if (this_thread.cache != nullptr) heap_.caches().flush(*this_thread.cache);
    collector_.collect(CycleKind::kFull, static_cast<SiteTag>(request.caller & kSiteBits));
    block = try_allocate(request);
    if (block == nullptr && release_address_space(Runtime::get())) block = try_allocate(request);
  }
  if (block == nullptr) errno = ENOMEM;
  return block;
}

void* Allocator::try_allocate(const Request& request) {
  const SizeClass size_class = class_for(request.size, request.alignment);
  if (size_class == kLargeClass) {
    if (request.size >= kMaxHeapSize) return nullptr;
    collector_.scheduler().before_growth(request.size);
    void* block = heap_.large_objects().allocate(request);
    collector_.scheduler().after_taking_pages();
    return block;
  }
  void* block = allocate_small(bin_of(size_class, request.kind), request.caller);
  if (block != nullptr && request.zeroed)
    std::memset(block, 0, get_usable_size(kSizeClasses[size_class].size));
  return block;
}

void* Allocator::allocate_small(BinIndex index, Address caller) {
  ThreadCache* cache = this_thread.cache != nullptr ? this_thread.cache : get_thread_cache();
  if (cache == nullptr) return heap_.central_free_list().allocate_uncached(index, caller);
  CacheBin& bin = cache->bins[index];
  if (bin.empty()) {
    // Before the refill, so that a cycle that starts here finds no block in hand.
    if (const std::ptrdiff_t growth = heap_.caches().report_growth(*cache); growth > 0) {
      collector_.scheduler().before_growth(growth);
    }
    // Starting a worker allocates too.
    if (bin.empty() && !heap_.caches().refill(*cache, index)) return nullptr;
    collector_.scheduler().after_taking_pages();
  }
  return bin.pop(caller);
}

Range Allocator::get_program_range(const Block& block) const {
  const std::size_t header_size = observer_ != nullptr ? observer_->get_header_size(block) : 0;
  return {block.range.begin + header_size, block.range.end};
}

std::size_t Allocator::get_usable_size_of(const void* pointer, const char* function) const {
  return get_usable_size(find_block(pointer, function).range.end - address_of(pointer));
}

Block Allocator::find_block(const void* pointer, const char* function) const {
  const auto block = heap_.page_map().block_at(address_of(pointer));
  if (block && (block->range.begin == address_of(pointer) ||
                get_program_range(*block).begin == address_of(pointer))) {
    return *block;
  }
  if (block) {
    os::fatal("%s(%p): the pointer is %zu bytes into a block", function, pointer,
              address_of(pointer) - block->range.begin);
  }
  const bool in_heap = heap_.page_map().range().contains(address_of(pointer));
  os::fatal("%s(%p): %s", function, pointer,
            in_heap ? "the block is already free" : "the pointer is not from malloc");
}

void Allocator::check_for_hiding(const Block& block) {
  collector_.quarantine().before_free(block, heap_.page_map().get_site_tag(block));
}

void Allocator::note_freed(const Block& block) {
  check_for_hiding(block);
  collector_.references().forget(block);
}

void Allocator::free(void* pointer) {
  if (pointer == nullptr) return;
  if (options_.ignore_free && collector_.reclaims() && !options_.records_every_block()) {
    const auto block = heap_.page_map().block_at(address_of(pointer));
    if (block) note_freed(*block);
    // Nothing else would ever release a kept block.
    if (!block || block->entry.kind != BlockKind::kUncollectable) return;
  }
  const Block block = find_block(pointer, "free");
  if (observer_ != nullptr) observer_->before_free(block, pointer);
  note_freed(block);
  if (!block.entry.is_large()) {
    free_small(block);
  } else {
    if (!reset_page_attributes(Runtime::get(), block.range)) return;
    if (!heap_.large_objects().free(block))
      os::fatal("free(%p): the block is already free", pointer);
    after_large_free(Runtime::get(), block.range.size());
    collector_.scheduler().after_shrinking();
  }
  os::keep_visible(pointer);
}

void Allocator::free_small(const Block& block) {
  void* pointer = pointer_to(block.range.begin);
  const BinIndex index = bin_of(block.entry.size_class, block.entry.kind);
  ThreadCache* cache = get_thread_cache();
  if (may_be_free(load_site_tag(block.range.end)) &&
      (heap_.is_free(block) ||
       (cache != nullptr && std::ranges::contains(cache->bins[index].blocks(), pointer)))) {
    os::fatal("free(%p): the block is already free", pointer);
  }
  if (cache == nullptr) {
    heap_.central_free_list().free_uncached(block);
    return;
  }
  CacheBin& bin = cache->bins[index];
  if (bin.full()) {
    heap_.caches().flush_bin(*cache, index);
    if (heap_.caches().report_growth(*cache) < 0) collector_.scheduler().after_shrinking();
  }
  bin.push(pointer);
}

bool Allocator::resize_in_place(const Block& block, const Request& request) {
  const std::size_t usable = get_usable_size(block.range.size());
  const std::size_t size = request.size;
  if (stays_in_place(size, usable)) return true;
  if (!block.entry.is_large() || size < kLargestSmallBlock || request.zeroed ||
      (size <= usable && options_.ignore_free)) {
    return false;
  }
  if (size > usable) {
    collector_.scheduler().before_growth(std::min(size - usable, kGiB));
  } else if (const Address end = block.range.begin + usable_size_for(request);
             !reset_page_attributes(Runtime::get(), {align_up(end, kPageSize), block.range.end})) {
    return true;
  }
  return heap_.large_objects().resize(block, size);
}

void* Allocator::reallocate(void* pointer, Request request) {
  const Block block = find_block(pointer, "realloc");
  check_for_hiding(block);
  const std::size_t usable = get_usable_size(block.range.end - address_of(pointer));
  const std::size_t size = request.size;
  const auto resize = [&] { return resize_in_place(block, request); };
  if (address_of(pointer) % request.alignment == 0 &&
      (observer_ != nullptr ? observer_->observe_resize(block, pointer, request, resize)
                            : resize())) {
    return pointer;
  }
  if (is_handle_or_movable(block.entry.kind)) {
    os::fatal("realloc(%p): a handle or its block cannot be resized", pointer);
  }
  request.kind = block.entry.kind;
  request.kind = get_kind(request);
  void* moved = nullptr;
  // Spare capacity keeps a block that grows in small steps from being copied at each.
  if (size > usable && size >= kLargestSmallBlock && size - usable < usable / 2) {
    const auto allocate_with_capacity = [&](Request larger) {
      larger.size += usable + (usable / 2) - size;
      return try_allocate(larger);
    };
    moved = observer_ != nullptr ? observer_->observe_allocation(request, allocate_with_capacity)
                                 : allocate_with_capacity(request);
  }
  if (moved == nullptr) moved = allocate(request);
  if (moved == nullptr) return nullptr;
  std::memcpy(moved, pointer, std::min(size, usable));
  free(pointer);
  return moved;
}

std::size_t Allocator::bytes_in_use() const {
  auto bytes = static_cast<std::ptrdiff_t>(heap_.allocated_bytes());
  if (this_thread.cache == nullptr) return bytes;
  bytes += this_thread.cache->unreported_growth;
  for (const BinIndex bin : this_thread.cache->get_used_bins()) {
    bytes -= std::ssize(this_thread.cache->bins[bin].blocks()) * kSizeClasses[class_of(bin)].size;
  }
  return std::max<std::ptrdiff_t>(bytes, 0);
}

bool Allocator::trim() {
  if (this_thread.cache != nullptr) heap_.caches().flush(*this_thread.cache);
  while (heap_.sweeper().sweep_some()) {
  }
  return heap_.scavenger().purge_all();
}

// pthread_create comes here too, while the process still has one thread.
void Allocator::note_loader_activity() {
  static constinit std::atomic_flag has_room;
  if (__libc_single_threaded == 0 && !os::confined && !has_room.test_and_set())
    os::grow_descriptor_table();
  refresh_kept_libraries();
  if (observer_ != nullptr) observer_->on_loader_activity();
  reinstall_request_handler();
}

void Allocator::refresh_kept_libraries() {
  if (!kept_libraries_.refresh([this](Range code) { collector_.quarantine().keep_library(code); }))
    collector_.stop_reclaiming("keep= matches too many libraries");
  fast_path::shared.loader = kept_libraries_.loader();
  // The quarantine exempts the built-in list by its site tags, at no cost to the fast path.
  const bool needs_callers = kept_libraries_.any() && !heap_.spans().is_malloc_uncollectable() &&
                             (!options_.keep.empty() || !collector_.quarantine().is_enabled());
  fast_path::shared.limit = needs_callers ? 0 : fast_path::kLimit;
}

ThreadCache* Allocator::get_thread_cache() {
  if (this_thread.cache != nullptr || this_thread.is_exiting) return this_thread.cache;
  this_thread.cache = heap_.caches().create();
  if (this_thread.cache == nullptr) return nullptr;
  if (options_.allows_fast_path()) this_thread.fast_path_cache = this_thread.cache;
  pthread_setspecific(thread_key_, this_thread.cache);
  return this_thread.cache;
}

// Other keys' destructors and libc may still allocate and free after this, without a cache.
void Allocator::on_thread_exit(void* cache) {
  this_thread.is_exiting = true;
  leaks::StackRecorder::on_thread_exit();
  this_thread.fast_path_cache = &empty_thread_cache;
  this_thread.cache = nullptr;
  Runtime::get().heap().caches().destroy(*static_cast<ThreadCache*>(cache));
  if (!os::confined && os::thread_id() == os::process_id())
    Runtime::get().collector().scheduler().note_main_thread_exit();
}

}  // namespace gcm
