#pragma once

#include "base/function_ref.hpp"
#include "heap/allocation_request.hpp"

namespace gcm {

// The profiler's hooks in the slow paths of malloc, free and realloc. Any thread. Each `block` is a
// whole heap block, including any header, and `pointer` is the address that the program has.
class AllocationObserver {
 public:
  using AllocateFunction = FunctionRef<void*(const Request&)>;

  // Calls `allocate` once, perhaps with a changed request, and returns the program's pointer.
  virtual void* observe_allocation(const Request& request, AllocateFunction allocate) = 0;

  virtual void before_free(const Block& block, const void* pointer) = 0;

  // Returns whether `block` now serves `request` without moving. `resize` grows or shrinks the heap
  // block, and returns whether it could.
  virtual bool observe_resize(const Block& block, const void* pointer, const Request& request,
                              FunctionRef<bool()> resize) = 0;

  // The offset of the program's pointer in `block`.
  [[nodiscard]] virtual std::size_t get_header_size(const Block& block) const = 0;

  // The dynamic linker is about to load a library or to start a thread.
  virtual void on_loader_activity() = 0;

 protected:
  ~AllocationObserver() = default;
};

}  // namespace gcm
