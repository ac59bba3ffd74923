// jemalloc's own allocation functions, so that a program linked against it stays on one heap.
// Arena and cache flags are ignored.

#include <algorithm>
#include <cstring>

#include "allocator.hpp"
#include "runtime/runtime.hpp"

using namespace gcm;

namespace {

Request make_request(std::size_t size, int flags, Address caller) {
  constexpr int kAlignmentBits = 0x3f;
  constexpr int kZero = 0x40;
  return {.size = size,
          .caller = caller,
          .alignment = std::max(std::size_t{1} << (flags & kAlignmentBits), kGranule),
          .zeroed = (flags & kZero) != 0};
}

}  // namespace

extern "C" {

GCM_EXPORT void* mallocx(std::size_t size, int flags) noexcept {
  return Runtime::get().allocator().allocate(make_request(size, flags, GCM_CALLER));
}

GCM_EXPORT void* rallocx(void* block, std::size_t size, int flags) noexcept {
  return Runtime::get().allocator().reallocate(block, make_request(size, flags, GCM_CALLER));
}

GCM_EXPORT std::size_t sallocx(const void* block, int /*flags*/) noexcept {
  return Runtime::get().allocator().get_usable_size_of(block, "sallocx");
}

// Callers learn from the result that the block has kept its size.
GCM_EXPORT std::size_t xallocx(void* block, std::size_t /*size*/, std::size_t /*extra*/,
                               int flags) noexcept {
  return sallocx(block, flags);
}

GCM_EXPORT std::size_t nallocx(std::size_t size, int flags) noexcept {
  return usable_size_for(make_request(size, flags, 0));
}

GCM_EXPORT void dallocx(void* block, int /*flags*/) noexcept { interpose::release(block); }
GCM_EXPORT void sdallocx(void* block, std::size_t /*size*/, int /*flags*/) noexcept {
  interpose::release(block);
}

GCM_ALIAS(tc_nallocx, nallocx);

}  // extern "C"
