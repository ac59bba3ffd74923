// What the libgc adapter needs beyond gcmalloc.h. It is exported, but private: the two libraries
// are built and installed together. Any thread.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/range.hpp"

#pragma GCC visibility push(default)

namespace gcm::adapter {

// All run with the collector lock held, and must not allocate collectable blocks.
struct Callbacks {
  void (*on_cycle_begin)();
  void (*on_cycle_end)(bool is_completed);
  // These two run with the world stopped, and call push().
  void (*push_roots)();
  void (*trace_block)(void* block, std::uint8_t tag);
};

// From now on, blocks from malloc are never reclaimed. Returns the heap's address range.
Range start(const Callbacks& callbacks);

// Allocation. `size` includes any padding. Blocks that may hold pointers are zeroed throughout.

enum class Kind : std::uint8_t {
  kPointerFree,
  kScanned,
  kUncollectable,
  kTyped,   // Scanned as set_layout() says. Its last word is reserved.
  kTraced,  // Scanned by Callbacks::trace_block, once set_tag() has been called.
};

// Null if the thread's cache has no such block.
void* try_allocate_pointer_free(std::size_t size);
void* try_allocate_scanned(std::size_t size);
void* try_allocate(std::size_t size, Kind kind);
// May collect. Null if memory is exhausted.
void* allocate(std::size_t size, std::size_t alignment, Kind kind);
// Like free().
void free_block(void* pointer);
// Links `first` and about `total_size` bytes of cached blocks through their first words, and stores
// the head in `*list`, with no pause in between. `kind` is kPointerFree or kScanned.
void allocate_list(void* first, std::size_t size, Kind kind, std::size_t total_size, void** list);

// See references/layout_table.hpp.
using Layout = std::uint64_t;
inline constexpr std::size_t kLayoutSize = sizeof(Layout);
Layout create_layout(const std::uint64_t* bitmap, std::size_t word_count);
Layout create_array_layout(Layout element, std::size_t element_size);
void set_layout(void* block, Layout layout);

void set_tag(void* block, std::uint8_t tag);

// Empty unless `pointer` is in a block from the functions above.
Range find_block(const void* pointer);

struct BlockType {
  Kind kind = Kind::kScanned;
  std::uint8_t tag = 0;
  Layout layout = 0;
};
// find_block(pointer) is not empty.
BlockType get_block_type(const void* pointer);

// Marks what the aligned words of `range` point to. False unless called from a callback in a pause.
bool push(Range range);

// No pause begins while a thread holds this lock. The functions below that register or remove
// something take it.
void lock();
void unlock();

// Links and finalizers.

enum class LinkKind : std::uint8_t { kShort, kLong };
enum class MoveResult : std::uint8_t { kMoved, kDuplicate, kNotFound };

// Returns whether `slot` was linked already.
bool link(LinkKind kind, void** slot, const void* target);
bool unlink(LinkKind kind, void** slot);
MoveResult move_link(LinkKind kind, void** slot, void** new_slot);

// Runs one ready finalizer, whatever other threads run. False if none is ready.
bool run_finalizer();

// Control.

// Does about one pause's worth of collector work. Returns whether some is left.
bool do_incremental_work();
void set_min_heap_size(std::size_t size);

// These take no lock.
std::size_t get_allocated_bytes();
std::size_t get_total_allocated_bytes();

}  // namespace gcm::adapter

#pragma GCC visibility pop
