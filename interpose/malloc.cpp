// glibc's allocation functions. Those that glibc builds on malloc, realloc or free call these by
// their exported names, which the program may have defined itself.

#include <malloc.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>

#include "allocator.hpp"
#include "preemption.hpp"
#include "runtime/runtime.hpp"

namespace gcm::interpose {

// The slow paths clear their scratch registers: the address of a span, left in one, would hide the
// loss of its first block.
[[gnu::noinline, gnu::zero_call_used_regs("all")]]
void* allocate_slow_path(std::size_t size, Address caller, AllocationFunction function) noexcept {
  return Runtime::get().allocator().allocate(
      {.size = size, .caller = caller, .function = function});
}

[[gnu::noinline, gnu::zero_call_used_regs("all")]]
void* allocate_zeroed_slow_path(std::size_t size, Address caller) noexcept {
  return Runtime::get().allocator().allocate(
      {.size = size, .caller = caller, .zeroed = true, .function = AllocationFunction::kCalloc});
}

[[gnu::noinline, gnu::zero_call_used_regs("all")]]
void* allocate_aligned_slow_path(std::size_t size, std::size_t alignment, Address caller,
                                 AllocationFunction function) noexcept {
  return Runtime::get().allocator().allocate({.size = size,
                                              .caller = caller,
                                              .alignment = std::max(alignment, kGranule),
                                              .function = function});
}

[[gnu::noinline]] void free_slow_path(void* block) noexcept {
  Runtime::get().allocator().free(block);
}

namespace {

constexpr std::size_t kImpossibleSize = std::numeric_limits<std::size_t>::max();

std::size_t multiply_saturating(std::size_t count, std::size_t size) {
  std::size_t total = 0;
  return __builtin_mul_overflow(count, size, &total) ? kImpossibleSize : total;
}

[[gnu::noinline, gnu::zero_call_used_regs("all")]]
void* reallocate_slow_path(void* block, std::size_t size, Address caller) {
  return Runtime::get().allocator().reallocate(
      block, {.size = size, .caller = caller, .function = AllocationFunction::kRealloc});
}

[[gnu::always_inline]] inline void* reallocate(void* block, std::size_t size) {
  if (block == nullptr) return allocate(size, AllocationFunction::kRealloc);
  if (size == 0) {
    release(block);
    return nullptr;
  }
  if (const std::size_t usable = fast_path::usable_size(block)) [[likely]] {
    if (stays_in_place(size, usable) && !fast_path::is_better_moved(block, size)) return block;
    if (CacheBin* bin = fast_path::bin_with_block(size)) {
      void* moved = std::memcpy(bin->pop(GCM_CALLER), block, std::min(size, usable));
      release(block);
      return moved;
    }
  }
  return reallocate_slow_path(block, size, GCM_CALLER);
}

[[gnu::always_inline]] inline char* duplicate_string(const char* text, std::size_t length,
                                                     AllocationFunction function) {
  auto* copy = static_cast<char*>(
      is_preempted(Preemptible::kMalloc) ? malloc(length + 1) : allocate(length + 1, function));
  if (copy == nullptr) return nullptr;
  copy[length] = '\0';
  return static_cast<char*>(std::memcpy(copy, text, length));
}

}  // namespace
}  // namespace gcm::interpose

using namespace gcm;
using namespace gcm::interpose;

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

GCM_EXPORT void* malloc(std::size_t size) noexcept { return allocate(size); }
GCM_EXPORT void free(void* block) noexcept { release(block); }
GCM_EXPORT void free_sized(void* block, std::size_t /*size*/) noexcept { free(block); }
GCM_EXPORT void free_aligned_sized(void* block, std::size_t /*alignment*/,
                                   std::size_t /*size*/) noexcept {
  free(block);
}

GCM_EXPORT void* calloc(std::size_t count, std::size_t size) noexcept {
  const std::size_t total = multiply_saturating(count, size);
  CacheBin* bin = fast_path::bin_with_block(total);
  if (bin == nullptr || fast_path::shared.loader.contains(GCM_CALLER)) [[unlikely]] {
    return allocate_zeroed_slow_path(total, GCM_CALLER);
  }
  auto* block = static_cast<char*>(bin->pop(GCM_CALLER));
  const std::size_t usable = get_usable_size(bin->block_size);
  if (usable > 4 * kGranule) return std::memset(block, 0, total);
  // A few stores, which may overlap, cost less than a call.
  constexpr std::size_t kStore = get_usable_size(kGranule);
  std::memset(block + usable - kStore, 0, kStore);
  if (usable > 2 * kGranule) std::memset(block + kGranule, 0, kGranule);
  if (usable > 3 * kGranule) std::memset(block + (2 * kGranule), 0, kGranule);
  return usable > kGranule ? std::memset(block, 0, kGranule) : block;
}

GCM_EXPORT void* realloc(void* block, std::size_t size) noexcept { return reallocate(block, size); }

GCM_EXPORT void* reallocarray(void* block, std::size_t count, std::size_t size) noexcept {
  [[gnu::musttail]] return realloc(block, multiply_saturating(count, size));
}

// As in glibc, an alignment that is no power of two is rounded up.
GCM_EXPORT void* memalign(std::size_t alignment, std::size_t size) noexcept {
  if (alignment > (kImpossibleSize / 2) + 1) {
    errno = EINVAL;
    return nullptr;
  }
  return allocate_aligned(size, std::bit_ceil(alignment));
}

GCM_EXPORT int posix_memalign(void** result, std::size_t alignment, std::size_t size) noexcept {
  if (alignment < sizeof(void*) || !std::has_single_bit(alignment)) return EINVAL;
  void* block = allocate_aligned(size, alignment);
  if (block == nullptr) return ENOMEM;
  *result = block;
  return 0;
}

GCM_EXPORT void* valloc(std::size_t size) noexcept {
  return allocate_aligned(size, kSystemPageSize);
}

GCM_EXPORT void* pvalloc(std::size_t size) noexcept {
  return allocate_aligned(std::max(size, align_up(size, kSystemPageSize)), kSystemPageSize);
}

// Ours, so that `keep` and leak reports see the caller rather than libc.
GCM_EXPORT char* strdup(const char* text) noexcept {
  return duplicate_string(text, std::strlen(text), AllocationFunction::kStrdup);
}
GCM_EXPORT char* strndup(const char* text, std::size_t limit) noexcept {
  return duplicate_string(text, strnlen(text, limit), AllocationFunction::kStrndup);
}

GCM_EXPORT std::size_t malloc_usable_size(void* block) noexcept {
  if (const std::size_t usable = fast_path::usable_size(block)) return usable;
  return block != nullptr
             ? Runtime::get().allocator().get_usable_size_of(block, "malloc_usable_size")
             : 0;
}

GCM_EXPORT int malloc_trim(std::size_t /*padding*/) noexcept {
  return Runtime::get().allocator().trim() ? 1 : 0;
}

// The parameters tune glibc's own data structures, and none changes what a program may rely on.
GCM_EXPORT int mallopt(int /*parameter*/, int /*value*/) noexcept { return 1; }

GCM_ALIAS(aligned_alloc, memalign);
GCM_ALIAS(__strdup, strdup);
GCM_ALIAS(__strndup, strndup);

// A program's own malloc may wrap __libc_malloc, which must then not call that malloc again.
#define GCM_OWN(name) [[gnu::alias(#name), gnu::copy(name)]] static decltype(name) gcm_own_##name
GCM_OWN(malloc);
GCM_OWN(free);
GCM_OWN(calloc);
GCM_OWN(realloc);
GCM_OWN(memalign);
GCM_OWN(posix_memalign);
GCM_OWN(valloc);
GCM_OWN(pvalloc);
GCM_OWN(mallopt);
GCM_OWN(malloc_usable_size);

// Old names, and tcmalloc's for programs linked against it. As aliases, they would stand for malloc
// and free in profiles and backtraces.
#define GCM_FORWARD(name, target, parameters, arguments) \
  GCM_EXPORT auto name parameters noexcept { return gcm_own_##target arguments; }

GCM_FORWARD(cfree, free, (void* block), (block))
GCM_FORWARD(tc_free_aligned_sized, free, (void* block, size_t /*alignment*/, size_t /*size*/),
            (block))
GCM_FORWARD(tc_cfree, free, (void* block), (block))
GCM_FORWARD(tc_free_sized, free, (void* block, size_t /*size*/), (block))
GCM_FORWARD(tc_malloc_skip_new_handler, malloc, (size_t size), (size))
GCM_FORWARD(tc_malloc_size, malloc_usable_size, (void* block), (block))
GCM_FORWARD(malloc_size, malloc_usable_size, (void* block), (block))
GCM_FORWARD(__libc_cfree, free, (void* block), (block))
GCM_FORWARD(__posix_memalign, posix_memalign, (void** result, size_t alignment, size_t size),
            (result, alignment, size))
GCM_FORWARD(tc_posix_memalign, posix_memalign, (void** result, size_t alignment, size_t size),
            (result, alignment, size))

#define GCM_FORWARD_BOTH(name, parameters, arguments)     \
  GCM_FORWARD(__libc_##name, name, parameters, arguments) \
  GCM_FORWARD(tc_##name, name, parameters, arguments)

GCM_FORWARD_BOTH(malloc, (size_t size), (size))
GCM_FORWARD_BOTH(free, (void* block), (block))
GCM_FORWARD_BOTH(calloc, (size_t count, size_t size), (count, size))
GCM_FORWARD_BOTH(realloc, (void* block, size_t size), (block, size))
GCM_FORWARD_BOTH(memalign, (size_t alignment, size_t size), (alignment, size))
GCM_FORWARD_BOTH(mallopt, (int parameter, int value), (parameter, value))
GCM_FORWARD_BOTH(valloc, (size_t size), (size))
GCM_FORWARD_BOTH(pvalloc, (size_t size), (size))

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)
