// Every operator new and delete.
//
// A program may replace just the basic forms and count on the others to call those, so they do.

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>
#include <optional>

#include "allocator.hpp"
#include "platform/glibc/dynamic_symbols.hpp"
#include "platform/linux/log.hpp"
#include "preemption.hpp"

using namespace gcm;
using namespace gcm::interpose;

namespace {

// This library has no C++ runtime, and the caller's may have been loaded with RTLD_LOCAL. Another
// allocator may define `name` too, so it is looked up in the runtime alone.
template <typename Function>
Function* find_runtime_function(const char* name, Address caller) {
  constexpr const char* kRuntimeSymbol = "_ZSt15get_new_handlerv";
  void* in_runtime = dlsym(RTLD_DEFAULT, kRuntimeSymbol);
  Dl_info info{};
  if (in_runtime == nullptr && dladdr(pointer_to(caller), &info) != 0) {
    if (void* library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD)) {
      in_runtime = dlsym(library, kRuntimeSymbol);
      dlclose(library);
    }
  }
  return reinterpret_cast<Function*>(
      os::DynamicSymbols::find_by_address(in_runtime).find_function(name));
}

// `base` is the C function that the runtime's operator would call, if any.
void* try_allocate_object(std::size_t size, std::size_t alignment, std::optional<Preemptible> base,
                          Address caller) {
  if (!base || !is_preempted(*base))
    return allocate_aligned_slow_path(size, alignment, caller, AllocationFunction::kNew);
  size = std::max<std::size_t>(size, 1);
  if (base == Preemptible::kMalloc) return std::malloc(size);
  alignment = std::max(alignment, sizeof(void*));
  return std::aligned_alloc(alignment, std::max(size, align_up(size, alignment)));
}

[[gnu::noinline]] void* new_slow_path(std::size_t size, std::size_t alignment,
                                      std::optional<Preemptible> base, Address caller) {
  for (;;) {
    if (void* block = try_allocate_object(size, alignment, base, caller)) return block;
    const auto get_handler =
        find_runtime_function<std::new_handler()>("_ZSt15get_new_handlerv", caller);
    const std::new_handler handler = get_handler != nullptr ? get_handler() : nullptr;
    if (handler == nullptr) break;
    handler();
  }
  if (const auto raise = find_runtime_function<void()>("_ZSt17__throw_bad_allocv", caller)) raise();
  os::fatal("operator new(%zu) is out of memory, and no C++ runtime is loaded to throw", size);
}

[[gnu::always_inline]] inline void* new_block(std::size_t size, std::size_t alignment,
                                              Preemptible base) {
  if (is_known_own(base)) [[likely]] {
    if (CacheBin* bin = fast_path::bin_with_block(size, BlockKind::kScanned, alignment))
        [[likely]] {
      return bin->pop(GCM_CALLER);
    }
  }
  return new_slow_path(size, alignment, base, GCM_CALLER);
}

[[gnu::noinline]] void delete_slow_path(void* block) noexcept {
  if (is_preempted(Preemptible::kFree)) {
    std::free(block);
  } else {
    release(block);
  }
}

[[gnu::always_inline]] inline void delete_block(void* block) noexcept {
  if (is_known_own(Preemptible::kFree)) [[likely]] {
    release(block);
  } else {
    delete_slow_path(block);
  }
}

// A nothrow form calls the throwing one, unless every function on that path is ours and succeeds.
// Only the runtime's nothrow form, which is named `name`, can catch the exception.
template <bool kIsArray, typename... Alignment>
[[gnu::always_inline]] inline void* new_or_null(const char* name, std::size_t size,
                                                Alignment... alignment) {
  using enum Preemptible;
  constexpr bool kIsAligned = sizeof...(Alignment) != 0;
  const bool is_own = !is_preempted(kIsAligned ? kAlignedAlloc : kMalloc) &&
                      !is_preempted(kIsAligned ? kAlignedNew : kNew) &&
                      !(kIsArray && is_preempted(kIsAligned ? kAlignedArrayNew : kArrayNew));
  if (is_own) {
    const std::size_t boundary = std::max({kGranule, static_cast<std::size_t>(alignment)...});
    if (void* block = allocate_aligned(size, boundary, AllocationFunction::kNew)) return block;
  }
  using NothrowForm = void*(std::size_t, Alignment..., const std::nothrow_t&);
  static constinit std::atomic<NothrowForm*> runtime_form = nullptr;
  if (runtime_form == nullptr) runtime_form = find_runtime_function<NothrowForm>(name, GCM_CALLER);
  // A statically linked runtime has no such function, and nothing could catch.
  if (runtime_form != nullptr) return runtime_form.load()(size, alignment..., std::nothrow_t{});
  if (is_own) return nullptr;
  return kIsArray ? operator new[](size, alignment...) : operator new(size, alignment...);
}

}  // namespace

// NOLINTBEGIN(misc-new-delete-overloads)
GCM_EXPORT void* operator new(std::size_t size) { return new_block(size, 1, Preemptible::kMalloc); }
GCM_EXPORT void* operator new(std::size_t size, std::align_val_t alignment) {
  return new_block(size, static_cast<std::size_t>(alignment), Preemptible::kAlignedAlloc);
}
GCM_EXPORT void* operator new[](std::size_t size) { [[gnu::musttail]] return operator new(size); }
GCM_EXPORT void* operator new[](std::size_t size, std::align_val_t alignment) {
  [[gnu::musttail]] return operator new(size, alignment);
}

GCM_EXPORT void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  return new_or_null<false>("_ZnwmRKSt9nothrow_t", size);
}
GCM_EXPORT void* operator new(std::size_t size, std::align_val_t alignment,
                              const std::nothrow_t&) noexcept {
  return new_or_null<false>("_ZnwmSt11align_val_tRKSt9nothrow_t", size, alignment);
}
GCM_EXPORT void* operator new[](std::size_t size, const std::nothrow_t&) noexcept {
  return new_or_null<true>("_ZnamRKSt9nothrow_t", size);
}
GCM_EXPORT void* operator new[](std::size_t size, std::align_val_t alignment,
                                const std::nothrow_t&) noexcept {
  return new_or_null<true>("_ZnamSt11align_val_tRKSt9nothrow_t", size, alignment);
}

GCM_EXPORT void operator delete(void* block) noexcept { delete_block(block); }
GCM_EXPORT void operator delete(void* block, std::size_t) noexcept { operator delete(block); }
GCM_EXPORT void operator delete(void* block, const std::nothrow_t&) noexcept {
  operator delete(block);
}
GCM_EXPORT void operator delete[](void* block) noexcept { operator delete(block); }
GCM_EXPORT void operator delete[](void* block, std::size_t) noexcept { operator delete[](block); }
GCM_EXPORT void operator delete[](void* block, const std::nothrow_t&) noexcept {
  operator delete[](block);
}

GCM_EXPORT void operator delete(void* block, std::align_val_t) noexcept { delete_block(block); }
GCM_EXPORT void operator delete(void* block, std::size_t, std::align_val_t alignment) noexcept {
  operator delete(block, alignment);
}
GCM_EXPORT void operator delete(void* block, std::align_val_t alignment,
                                const std::nothrow_t&) noexcept {
  operator delete(block, alignment);
}
GCM_EXPORT void operator delete[](void* block, std::align_val_t alignment) noexcept {
  operator delete(block, alignment);
}
GCM_EXPORT void operator delete[](void* block, std::size_t, std::align_val_t alignment) noexcept {
  operator delete[](block, alignment);
}
GCM_EXPORT void operator delete[](void* block, std::align_val_t alignment,
                                  const std::nothrow_t&) noexcept {
  operator delete[](block, alignment);
}
// NOLINTEND(misc-new-delete-overloads)

// tcmalloc's names. A program's own operators may call them, so they never call those.
namespace {

[[gnu::always_inline]] inline void* new_own_block(std::size_t size, std::size_t alignment) {
  if (void* block = allocate_aligned(size, alignment, AllocationFunction::kNew)) return block;
  return new_slow_path(size, alignment, std::nullopt, GCM_CALLER);
}

}  // namespace

#define GCM_TCMALLOC_OPERATORS(suffix)                                                        \
  GCM_EXPORT void* tc_new##suffix(size_t size) { return new_own_block(size, 1); }             \
  GCM_EXPORT void* tc_new##suffix##_aligned(size_t size, size_t alignment) {                  \
    return new_own_block(size, alignment);                                                    \
  }                                                                                           \
  GCM_EXPORT void* tc_new##suffix##_nothrow(size_t size) noexcept {                           \
    return allocate(size, AllocationFunction::kNew);                                          \
  }                                                                                           \
  GCM_EXPORT void* tc_new##suffix##_aligned_nothrow(size_t size, size_t alignment) noexcept { \
    return allocate_aligned(size, alignment, AllocationFunction::kNew);                       \
  }                                                                                           \
  GCM_EXPORT void tc_delete##suffix(void* block) noexcept { release(block); }                 \
  GCM_ALIAS(tc_delete##suffix##_aligned, tc_delete##suffix);                                  \
  GCM_ALIAS(tc_delete##suffix##_aligned_nothrow, tc_delete##suffix);                          \
  GCM_ALIAS(tc_delete##suffix##_nothrow, tc_delete##suffix);                                  \
  GCM_ALIAS(tc_delete##suffix##_sized, tc_delete##suffix);                                    \
  GCM_ALIAS(tc_delete##suffix##_sized_aligned, tc_delete##suffix);

// Trailing arguments that are not needed are not declared.
extern "C" {
GCM_TCMALLOC_OPERATORS()
GCM_TCMALLOC_OPERATORS(array)
}
