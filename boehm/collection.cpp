// Collection control, callbacks, statistics and warnings.

#include <gcmalloc.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#include "libgc.hpp"

using namespace libgc;

extern "C" {
LIBGC constinit Word GC_gc_no = 0;
LIBGC constinit void* GC_least_plausible_heap_addr = nullptr;
LIBGC constinit void* GC_greatest_plausible_heap_addr = nullptr;
}

namespace {

// The first values of libgc's GC_EventType.
enum class Event : int { kStart, kMarkStart, kMarkEnd, kReclaimStart, kReclaimEnd, kEnd };

// libgc's GC_prof_stats_s.
struct ProfileStatistics {
  Word heap_size;
  Word free_bytes;
  Word unmapped_bytes;
  Word bytes_since_gc;
  Word bytes_before_gc;
  Word uncollectable_bytes;
  Word gc_no;
  Word helper_marker_count;
  Word reclaimed_bytes_since_gc;
  Word reclaimed_bytes_before_gc;
  Word freed_bytes_since_gc;
  Word mapped_bytes;
};

constinit void (*start_callback)() = nullptr;
constinit void (*event_callback)(Event) = nullptr;
constinit void (*warning_callback)(char*, Word) = [](char* format, Word argument) {
  std::fprintf(stderr, format, argument);
};

constinit std::atomic<int> disable_count = 0;
constinit std::atomic<std::size_t> min_heap_size = 0;
constinit std::atomic<std::size_t> max_heap_size = 0;  // 0: no limit.
constinit std::atomic<std::size_t> total_bytes_at_last_cycle = 0;

void send_events(std::initializer_list<Event> events) {
  if (const auto callback = load(event_callback)) std::ranges::for_each(events, callback);
}

void on_cycle_begin() {
  if (const auto callback = load(start_callback)) callback();
  send_events({Event::kStart, Event::kMarkStart});
}

void on_cycle_end(bool is_completed) {
  // An aborted cycle may have cleared links too, and programs look for those when this changes.
  __atomic_add_fetch(&GC_gc_no, 1, __ATOMIC_SEQ_CST);
  total_bytes_at_last_cycle = adapter::get_total_allocated_bytes();
  if (is_completed) send_events({Event::kMarkEnd, Event::kReclaimStart, Event::kReclaimEnd});
  send_events({Event::kEnd});
}

ProfileStatistics get_statistics() {
  const gcm_stats statistics = gcm_get_stats();
  const std::size_t bytes_before_gc = total_bytes_at_last_cycle;
  const std::size_t total_bytes = std::max(adapter::get_total_allocated_bytes(), bytes_before_gc);
  const std::size_t heap_size = std::max<std::size_t>(statistics.heap_bytes, min_heap_size);
  return {.heap_size = heap_size,
          .free_bytes = heap_size - std::min(statistics.allocated_bytes, heap_size),
          .unmapped_bytes = 0,
          .bytes_since_gc = total_bytes - bytes_before_gc,
          .bytes_before_gc = bytes_before_gc,
          .uncollectable_bytes = 0,
          .gc_no = load(GC_gc_no),
          .helper_marker_count = 0,
          .reclaimed_bytes_since_gc = 0,
          .reclaimed_bytes_before_gc = statistics.reclaimed_bytes,
          .freed_bytes_since_gc = 0,
          .mapped_bytes = statistics.heap_bytes};
}

// Before the constructors of the libraries that use libgc.
[[gnu::constructor]] void start_adapter() {
  gcm_use_finalizer_thread(0);
  const Range heap = adapter::start({.on_cycle_begin = on_cycle_begin,
                                     .on_cycle_end = on_cycle_end,
                                     .push_roots = push_roots,
                                     .trace_block = trace_block});
  GC_least_plausible_heap_addr = pointer_to(heap.begin);
  GC_greatest_plausible_heap_addr = pointer_to(heap.end);
}

}  // namespace

void libgc::warn(const char* format, Word argument) {
  load(warning_callback)(const_cast<char*>(format), argument);
}

void libgc::abort_with_error(const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  dprintf(STDERR_FILENO, "gcmalloc: ");
  vdprintf(STDERR_FILENO, format, arguments);
  dprintf(STDERR_FILENO, "\n");
  va_end(arguments);
  std::abort();
}

bool libgc::check_heap_limit(std::size_t size) {
  const auto is_within_limit = [size] {
    const std::size_t limit = max_heap_size;
    return limit == 0 || (size <= limit && adapter::get_allocated_bytes() <= limit - size);
  };
  if (is_within_limit()) return true;
  GC_gcollect();
  return is_within_limit();
}

extern "C" {

LIBGC_ACCESSORS(start_callback, start_callback)
LIBGC_ACCESSORS(on_collection_event, event_callback)
LIBGC_ACCESSORS(warn_proc, warning_callback)

LIBGC void GC_ignore_warn_proc(char* /*format*/, Word /*argument*/) {}

void GC_gcollect() {
  gcm_collect();
  poll_finalizers();
}

LIBGC void GC_gcollect_and_unmap() {
  GC_gcollect();
  malloc_trim(0);
}

// A cycle that has begun is not abandoned.
LIBGC int GC_try_to_collect(int (*should_stop)()) {
  if (should_stop() != 0 || gcm_collect() != 0) return 0;
  poll_finalizers();
  return 1;
}

LIBGC int GC_collect_a_little() { return adapter::do_incremental_work() ? 1 : 0; }

LIBGC void GC_disable() {
  gcm_hold_off();
  ++disable_count;
}

LIBGC void GC_enable() {
  if (gcm_allow() == 0) --disable_count;
}

LIBGC int GC_is_disabled() { return disable_count != 0 ? 1 : 0; }

// As in libgc, allocation up to the new size needs no collection.
LIBGC int GC_expand_hp(std::size_t size) {
  const std::size_t limit = max_heap_size != 0 ? max_heap_size.load() : SIZE_MAX / 2;
  const std::size_t heap_size = get_statistics().heap_size;
  if (size > limit || heap_size > limit - size) return 0;
  adapter::set_min_heap_size(min_heap_size = heap_size + size);
  return 1;
}

LIBGC void GC_set_max_heap_size(Word size) { max_heap_size = size; }

LIBGC Word GC_get_gc_no() { return load(GC_gc_no); }
LIBGC std::size_t GC_get_heap_size() { return get_statistics().heap_size; }
LIBGC std::size_t GC_get_free_bytes() { return get_statistics().free_bytes; }
LIBGC std::size_t GC_get_unmapped_bytes() { return get_statistics().unmapped_bytes; }
LIBGC std::size_t GC_get_bytes_since_gc() { return get_statistics().bytes_since_gc; }
LIBGC std::size_t GC_get_total_bytes() { return adapter::get_total_allocated_bytes(); }
LIBGC std::size_t GC_get_memory_use() { return gcm_get_stats().allocated_bytes; }

LIBGC void GC_get_heap_usage_safe(Word* heap_size, Word* free_bytes, Word* unmapped_bytes,
                                  Word* bytes_since_gc, Word* total_bytes) {
  const ProfileStatistics statistics = get_statistics();
  const auto store = [](Word* destination, Word value) {
    if (destination != nullptr) *destination = value;
  };
  store(heap_size, statistics.heap_size);
  store(free_bytes, statistics.free_bytes);
  store(unmapped_bytes, statistics.unmapped_bytes);
  store(bytes_since_gc, statistics.bytes_since_gc);
  store(total_bytes, statistics.bytes_before_gc + statistics.bytes_since_gc);
}

// Fields that are newer than the adapter read as -1.
LIBGC std::size_t GC_get_prof_stats(void* destination, std::size_t size) {
  const ProfileStatistics statistics = get_statistics();
  const std::size_t filled_size = std::min(size, sizeof statistics);
  std::memcpy(std::memset(destination, 0xff, size), &statistics, filled_size);
  return filled_size;
}

LIBGC void GC_dump() {
  const ProfileStatistics statistics = get_statistics();
  dprintf(STDOUT_FILENO, "gcmalloc: %lu cycles, heap of %lu bytes, %lu free, %lu reclaimed\n",
          statistics.gc_no, statistics.heap_size, statistics.free_bytes,
          statistics.reclaimed_bytes_before_gc);
}

}  // extern "C"
