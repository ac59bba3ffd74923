// Finalizers and disappearing links.

#include <gcmalloc.h>

#include <atomic>

#include "libgc.hpp"

using namespace libgc;
using adapter::LinkKind;

extern "C" {
LIBGC constinit int GC_finalize_on_demand = 0;
LIBGC constinit void (*GC_finalizer_notifier)() = nullptr;
// What a finalizable block points to stays intact, whatever the value.
LIBGC constinit int GC_java_finalization = 1;
LIBGC int GC_invoke_finalizers();
}

namespace {

constinit std::atomic<Word> last_notified_gc_no = 0;

// The frame of the poll_finalizers() that is running finalizers on this thread, or zero. An address
// rather than a flag, since a finalizer may leave by longjmp.
constinit thread_local Address polling_frame = 0;

void exchange_finalizer(void* block, gcm_finalizer finalizer, gcm_finalizer_function* old_function,
                        void** old_data) {
  // Other memory never becomes unreachable.
  if (adapter::find_block(block).empty() || gcm_exchange_finalizer(block, &finalizer) != 0)
    finalizer = {};
  if (old_function != nullptr) *old_function = finalizer.function;
  if (old_data != nullptr) *old_data = finalizer.data;
}

void check_slot(void** slot) {
  if (slot == nullptr || address_of(slot) % alignof(void*) != 0)
    abort_with_error("disappearing link %p is null or misaligned", static_cast<void*>(slot));
}

int register_link(LinkKind kind, void** slot, const void* target) {
  check_slot(slot);
  if (target == nullptr)
    abort_with_error("disappearing link %p has a null target", static_cast<void*>(slot));
  return adapter::link(kind, slot, target) ? kDuplicate : kSuccess;
}

int move_checked_link(LinkKind kind, void** slot, void** new_slot) {
  check_slot(new_slot);
  const adapter::MoveResult result = adapter::move_link(kind, slot, new_slot);
  if (result == adapter::MoveResult::kNotFound) return kNotFound;
  return result == adapter::MoveResult::kDuplicate ? kDuplicate : kSuccess;
}

}  // namespace

void libgc::poll_finalizers() {
  if (gcm_finalizers_due() == 0) return;
  if (load(GC_finalize_on_demand) != 0) {
    const auto notify = load(GC_finalizer_notifier);
    const Word gc_no = load(GC_gc_no);
    if (last_notified_gc_no.exchange(gc_no) != gc_no && notify != nullptr) notify();
  } else if (const Address frame = address_of(__builtin_frame_address(0)); frame >= polling_frame) {
    polling_frame = frame;
    GC_invoke_finalizers();
    polling_frame = 0;
  }
}

extern "C" {

LIBGC_ACCESSORS(finalize_on_demand, GC_finalize_on_demand)
LIBGC_ACCESSORS(finalizer_notifier, GC_finalizer_notifier)
LIBGC_ACCESSORS(java_finalization, GC_java_finalization)

LIBGC void GC_register_finalizer(void* block, gcm_finalizer_function function, void* data,
                                 gcm_finalizer_function* old_function, void** old_data) {
  exchange_finalizer(block, {.function = function, .data = data, .ordered = 1}, old_function,
                     old_data);
}

LIBGC void GC_register_finalizer_no_order(void* block, gcm_finalizer_function function, void* data,
                                          gcm_finalizer_function* old_function, void** old_data) {
  exchange_finalizer(block, {.function = function, .data = data, .ordered = 0}, old_function,
                     old_data);
}

LIBGC_ALIAS(GC_register_finalizer_ignore_self, GC_register_finalizer);
LIBGC_ALIAS(GC_debug_register_finalizer, GC_register_finalizer);
LIBGC_ALIAS(GC_debug_register_finalizer_ignore_self, GC_register_finalizer);
LIBGC_ALIAS(GC_debug_register_finalizer_no_order, GC_register_finalizer_no_order);

// Unlike gcm_run_finalizers, this nests and waits for no other thread.
int GC_invoke_finalizers() {
  int count = 0;
  while (adapter::run_finalizer()) ++count;
  return count;
}

LIBGC int GC_should_invoke_finalizers() { return gcm_finalizers_due() != 0 ? 1 : 0; }

LIBGC int GC_general_register_disappearing_link(void** slot, const void* target) {
  return register_link(LinkKind::kShort, slot, target);
}

LIBGC int GC_register_disappearing_link(void** slot) {
  if (adapter::find_block(slot).empty())
    abort_with_error("GC_register_disappearing_link(%p): not in a block", static_cast<void*>(slot));
  return register_link(LinkKind::kShort, slot, slot);
}

LIBGC int GC_unregister_disappearing_link(void** slot) {
  return adapter::unlink(LinkKind::kShort, slot) ? 1 : 0;
}

LIBGC int GC_move_disappearing_link(void** slot, void** new_slot) {
  return move_checked_link(LinkKind::kShort, slot, new_slot);
}

LIBGC int GC_register_long_link(void** slot, const void* target) {
  return register_link(LinkKind::kLong, slot, target);
}

LIBGC int GC_unregister_long_link(void** slot) {
  return adapter::unlink(LinkKind::kLong, slot) ? 1 : 0;
}

LIBGC int GC_move_long_link(void** slot, void** new_slot) {
  return move_checked_link(LinkKind::kLong, slot, new_slot);
}

// No link is cleared meanwhile, so a hidden pointer can be revealed.
LIBGC void* GC_call_with_alloc_lock(void* (*function)(void*), void* data) {
  const AllocationLock locked;
  return function(data);
}

LIBGC void GC_alloc_lock() { adapter::lock(); }
LIBGC void GC_alloc_unlock() { adapter::unlock(); }

}  // extern "C"
