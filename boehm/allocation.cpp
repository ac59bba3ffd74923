// The predefined kinds of blocks.

#include <gcmalloc.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "libgc.hpp"

using namespace libgc;
using adapter::Kind;

extern "C" {
LIBGC constinit void* (*GC_oom_fn)(std::size_t size) = [](std::size_t) -> void* { return nullptr; };
LIBGC constinit int GC_all_interior_pointers = 1;
}

namespace {

// What libgc puts on one free list. More would be promoted whenever a cycle finds the list.
constexpr std::size_t kListSize = 4096;

// Saturates.
std::size_t add_sizes(std::size_t size, std::size_t extra) { return std::max(size + extra, size); }

// As in libgc, a pointer one past the end counts only if all interior pointers do. Programs that
// disable them get two words in a block of two words.
std::size_t add_padding(std::size_t size) {
  return add_sizes(size, GC_all_interior_pointers != 0 ? 1 : 0);
}

[[gnu::noinline]] void* allocate_slow_path(std::size_t size, std::size_t alignment, Kind kind) {
  initialize();
  poll_finalizers();
  void* block = check_heap_limit(size) ? adapter::allocate(size, alignment, kind) : nullptr;
  if (block == nullptr) warn("GC Warning: Out of memory: cannot allocate %lu bytes\n", size);
  return block;
}

void* allocate_or_null(std::size_t size, Kind kind) {
  void* block = adapter::try_allocate(size, kind);
  return block != nullptr ? block : allocate_slow_path(size, 1, kind);
}

[[gnu::cold]] void* call_oom_function(std::size_t size) { return load(GC_oom_fn)(size); }

}  // namespace

[[gnu::noinline]] void* libgc::allocate(std::size_t size, adapter::BlockType type) {
  // The layout doubles as padding.
  const bool is_typed = type.kind == Kind::kTyped;
  void* block = allocate_or_null(
      is_typed ? add_sizes(size, adapter::kLayoutSize) : add_padding(size), type.kind);
  if (block == nullptr) return call_oom_function(size);
  if (is_typed) adapter::set_layout(block, type.layout);
  if (type.kind == Kind::kTraced) adapter::set_tag(block, type.tag);
  return block;
}

void* libgc::allocate_pinned_pointer_free(std::size_t size) {
  void* block = allocate(size, {.kind = Kind::kPointerFree});
  if (block != nullptr) gcm_pin(block);
  return block;
}

void libgc::allocate_list(std::size_t size, Kind kind, void** list) {
  void* first = allocate_or_null(size, kind);
  *list = nullptr;
  if (first != nullptr) adapter::allocate_list(first, size, kind, kListSize, list);
}

extern "C" {

LIBGC_ACCESSORS(oom_fn, GC_oom_fn)
LIBGC_ACCESSORS(all_interior_pointers, GC_all_interior_pointers)

// Every interior pointer keeps its block alive.
LIBGC void GC_register_displacement(std::size_t /*offset*/) {}

LIBGC void GC_abort_on_oom() {
  std::fputs("Insufficient memory for the allocation\n", stderr);
  std::exit(1);
}

LIBGC void* GC_malloc(std::size_t size) {
  void* block = adapter::try_allocate_scanned(add_padding(size));
  return block != nullptr ? block : allocate(size, {.kind = Kind::kScanned});
}

LIBGC void* GC_malloc_atomic(std::size_t size) {
  void* block = adapter::try_allocate_pointer_free(add_padding(size));
  return block != nullptr ? block : allocate(size, {.kind = Kind::kPointerFree});
}

LIBGC void* GC_malloc_uncollectable(std::size_t size) {
  return allocate(size, {.kind = Kind::kUncollectable});
}

LIBGC void* GC_malloc_atomic_uncollectable(std::size_t size) {
  return allocate_pinned_pointer_free(size);
}

LIBGC void* GC_malloc_many(std::size_t size) {
  void* list = nullptr;
  allocate_list(add_padding(size), Kind::kScanned, &list);
  return list;
}

LIBGC void* GC_memalign(std::size_t alignment, std::size_t size) {
  void* block =
      alignment <= SIZE_MAX / 2
          ? allocate_slow_path(add_padding(size), std::bit_ceil(alignment), Kind::kScanned)
          : nullptr;
  return block != nullptr ? block : call_oom_function(size);
}

LIBGC int GC_posix_memalign(void** result, std::size_t alignment, std::size_t size) {
  if (alignment < sizeof(void*) || !std::has_single_bit(alignment)) return EINVAL;
  *result = GC_memalign(alignment, size);
  return *result != nullptr ? 0 : ENOMEM;
}

LIBGC void GC_free(void* block) { adapter::free_block(block); }

LIBGC void* GC_realloc(void* block, std::size_t size) {
  if (block == nullptr) return GC_malloc(size);
  if (size == 0) {
    GC_free(block);
    return nullptr;
  }
  std::size_t old_size = adapter::find_block(block).size();
  // The block is from malloc, or realloc reports the invalid pointer.
  if (old_size == 0) return std::realloc(block, size);
  const adapter::BlockType type = adapter::get_block_type(block);
  const bool is_typed = type.kind == Kind::kTyped;
  if (is_typed) old_size -= adapter::kLayoutSize;
  if ((is_typed ? size : add_padding(size)) <= old_size && size >= old_size / 2) {
    // A later call may grow into the tail, which has to be zero then.
    if (type.kind != Kind::kPointerFree)
      std::memset(static_cast<char*>(block) + size, 0, old_size - size);
    return block;
  }
  void* new_block = allocate(size, type);
  if (new_block == nullptr) return nullptr;
  if (type.kind == Kind::kPointerFree && gcm_unpin(block) == 0) gcm_pin(new_block);
  std::memcpy(new_block, block, std::min(size, old_size));
  GC_free(block);
  return new_block;
}

LIBGC char* GC_strndup(const char* text, std::size_t max_length) {
  const std::size_t length = strnlen(text, max_length);
  auto* copy = static_cast<char*>(GC_malloc_atomic(length + 1));
  if (copy == nullptr) {
    errno = ENOMEM;
    return nullptr;
  }
  copy[length] = '\0';
  return static_cast<char*>(std::memcpy(copy, text, length));
}

LIBGC char* GC_strdup(const char* text) {
  return text != nullptr ? GC_strndup(text, std::strlen(text)) : nullptr;
}

LIBGC void* GC_base(void* pointer) { return pointer_to(adapter::find_block(pointer).begin); }
LIBGC std::size_t GC_size(const void* block) { return adapter::find_block(block).size(); }

LIBGC int GC_is_heap_ptr(const void* pointer) {
  return adapter::find_block(pointer).empty() ? 0 : 1;
}

// The kernel's dirty bits are the write barrier.
LIBGC void GC_end_stubborn_change(const void* /*block*/) {}

LIBGC void GC_ptr_store_and_dirty(void* slot, const void* pointer) {
  *static_cast<const void**>(slot) = pointer;
}

// A call that keeps its argument alive until then.
LIBGC void GC_noop1(Word /*word*/) {}

LIBGC_ALIAS(GC_malloc_ignore_off_page, GC_malloc);
LIBGC_ALIAS(GC_malloc_atomic_ignore_off_page, GC_malloc_atomic);

LIBGC_ALIAS(GC_debug_malloc, GC_malloc);
LIBGC_ALIAS(GC_debug_malloc_ignore_off_page, GC_malloc);
LIBGC_ALIAS(GC_debug_malloc_replacement, GC_malloc);
LIBGC_ALIAS(GC_debug_malloc_atomic, GC_malloc_atomic);
LIBGC_ALIAS(GC_debug_malloc_atomic_ignore_off_page, GC_malloc_atomic);
LIBGC_ALIAS(GC_debug_malloc_uncollectable, GC_malloc_uncollectable);
LIBGC_ALIAS(GC_debug_malloc_atomic_uncollectable, GC_malloc_atomic_uncollectable);
LIBGC_ALIAS(GC_debug_realloc, GC_realloc);
LIBGC_ALIAS(GC_debug_realloc_replacement, GC_realloc);
LIBGC_ALIAS(GC_debug_free, GC_free);
LIBGC_ALIAS(GC_debug_strdup, GC_strdup);
LIBGC_ALIAS(GC_debug_strndup, GC_strndup);
LIBGC_ALIAS(GC_debug_register_displacement, GC_register_displacement);
LIBGC_ALIAS(GC_debug_end_stubborn_change, GC_end_stubborn_change);
LIBGC_ALIAS(GC_debug_ptr_store_and_dirty, GC_ptr_store_and_dirty);

}  // extern "C"
