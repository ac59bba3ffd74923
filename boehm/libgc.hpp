// What the parts of the adapter share. It has the ABI of libgc 8.2; docs/library.md lists the
// calls.
#pragma once

#include <cstddef>
#include <cstdint>

#include "api/adapter_interface.hpp"

#define LIBGC [[gnu::visibility("default")]]

// The debugging variants take further arguments, which the calling convention lets a callee ignore.
#define LIBGC_ALIAS(name, target) LIBGC [[gnu::alias(#target)]] decltype(target) name

#define LIBGC_ACCESSORS(name, variable)                     \
  LIBGC void GC_set_##name(decltype(variable) value) {      \
    __atomic_store_n(&(variable), value, __ATOMIC_SEQ_CST); \
  }                                                         \
  LIBGC decltype(variable) GC_get_##name() { return libgc::load(variable); }

namespace libgc {

namespace adapter = gcm::adapter;
using gcm::Address;
using gcm::address_of;
using gcm::pointer_to;
using gcm::Range;

using Word = unsigned long;

// libgc's result codes.
inline constexpr int kSuccess = 0;
inline constexpr int kDuplicate = 1;
inline constexpr int kUnimplemented = 3;
inline constexpr int kNotFound = 4;

// For exported variables, which cannot be std::atomic.
template <typename T>
T load(const T& variable) {
  return __atomic_load_n(&variable, __ATOMIC_SEQ_CST);
}

class [[nodiscard]] AllocationLock {
 public:
  AllocationLock() { adapter::lock(); }
  ~AllocationLock() { adapter::unlock(); }
  AllocationLock(const AllocationLock&) = delete;
  AllocationLock& operator=(const AllocationLock&) = delete;
};

// allocation.cpp

// Calls the out-of-memory function if there is no such block.
void* allocate(std::size_t size, adapter::BlockType type);
void* allocate_pinned_pointer_free(std::size_t size);
// `size` includes any padding. `*list` is null if memory is exhausted.
void allocate_list(std::size_t size, adapter::Kind kind, void** list);

// collection.cpp

void warn(const char* format, Word argument);
// For calls that have no way to fail, and where continuing would lose blocks.
[[noreturn, gnu::format(printf, 1, 2)]] void abort_with_error(const char* format, ...);
// Collects if `size` more bytes would exceed the maximum heap size. False if they still do.
bool check_heap_limit(std::size_t size);

// finalization.cpp

// Programs expect finalizers, or their notifier, on their own threads, from within allocation.
void poll_finalizers();

// kinds.cpp

void trace_block(void* block, std::uint8_t kind_index);

// roots.cpp

void push_roots();
void push_range(Range range);

// threads.cpp

// Does what GC_init does, once.
void initialize();

}  // namespace libgc

extern "C" {
LIBGC extern libgc::Word GC_gc_no;
LIBGC extern int GC_all_interior_pointers;
LIBGC void GC_gcollect();
}
