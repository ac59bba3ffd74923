#include "platform/x86_64/signal_stack.hpp"

#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>

#include "base/thread_state.hpp"
#include "platform/linux/kernel_sigaction.hpp"
#include "platform/linux/seccomp.hpp"
#include "platform/linux/system_calls.hpp"
#include "platform/x86_64/context.hpp"
#include "platform/x86_64/idle_state.hpp"

namespace gcm::os {
namespace {

// Go adopts the stack that it finds installed, and needs 32 KiB.
constexpr std::size_t kSignalStackSize = 64 * kKiB;
// Stacks share mappings, whose number the kernel limits and each pause pays for.
constexpr std::size_t kMaxStacksPerMapping = 64;

// Without AMX, for which the kernel itself checks the size of alternate stacks.
constexpr std::size_t kMaxSignalFrameSize = 4 * kKiB;
constexpr std::size_t kSuspendHandlerStackSize = 2 * kKiB;
// With less space left, a suspend signal inside a handler of the program could overrun the stack.
constexpr std::size_t kMinSpaceForNesting = 16 * kKiB;

constexpr int kAutodisarm = INT32_MIN;  // SS_AUTODISARM

constinit Mutex signal_stack_lock;
// Guarded by `signal_stack_lock`.
constinit SignalStack* free_signal_stacks = nullptr;
constinit Range unused_signal_stacks;
constinit std::size_t signal_stack_count = 0;

Range get_range(const stack_t& stack) {
  return Range::sized(address_of(stack.ss_sp), stack.ss_size);
}

// Empty for null.
Range get_range(const SignalStack* stack) {
  if (stack == nullptr) return {};
  return {address_of(stack + 1) - kSignalStackSize, address_of(stack)};
}

bool is_own_stack(const stack_t& stack) {
  return stack.ss_size != 0 && get_range(stack) == get_range(this_thread.signal_stack);
}

bool is_too_small(const stack_t& stack) {
  const int saved_errno = errno;
  const std::size_t frame_size = getauxval(AT_MINSIGSTKSZ);  // Zero before Linux 5.14.
  errno = saved_errno;
  return stack.ss_size <
         kSuspendHandlerStackSize +
             (frame_size != 0 ? std::min(frame_size, kMaxSignalFrameSize) : kMaxSignalFrameSize);
}

void install_own_stack(const stack_t& program_stack) {
  const Range range = get_range(this_thread.signal_stack);
  const stack_t own{.ss_sp = pointer_to(range.begin), .ss_flags = 0, .ss_size = range.size()};
  this_thread.hidden_signal_stack = program_stack;
  sys::sigaltstack(&own, nullptr);
}

// A local array may belong to a function that has returned, as Asymptote's does. That is harmless
// until a signal arrives, which the program expects only on a crash.
void replace_if_unsafe() {
  stack_t installed{};
  if (sys::sigaltstack(nullptr, &installed) == 0 &&
      (is_too_small(installed) || get_range(installed).overlaps(this_thread.thread_stack)))
    install_own_stack(installed);
}

// The end of the stack on which the program expects a frame that is on ours. Zero to leave it.
Address find_frame_destination(Address interrupted_stack_pointer) {
  const stack_t& hidden = this_thread.hidden_signal_stack;
  if (hidden.ss_size != 0) {
    return is_too_small(hidden) || get_range(hidden).contains(interrupted_stack_pointer)
               ? 0
               : get_range(hidden).end;
  }
  // Another stack may be small, and Go's runtime rejects a frame on a goroutine's.
  const Range own = this_thread.thread_stack;
  return interrupted_stack_pointer > own.begin + kSignalStackSize &&
                 interrupted_stack_pointer < own.end
             ? interrupted_stack_pointer - kRedZoneSize
             : 0;
}

}  // namespace

SignalStack* allocate_signal_stack() {
  const MutexLock locked(signal_stack_lock);
  if (free_signal_stacks != nullptr)
    return std::exchange(free_signal_stacks, free_signal_stacks->next_free);
  if (unused_signal_stacks.empty()) {
    const std::size_t size =
        std::clamp<std::size_t>(signal_stack_count, 1, kMaxStacksPerMapping) * kSignalStackSize;
    const long address = sys::mmap({0, size}, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK);
    if (address < 0) return nullptr;
    unused_signal_stacks = Range::sized(address, size);
    if (size >= kHugePageSize) sys::madvise(unused_signal_stacks, MADV_NOHUGEPAGE);
  }
  ++signal_stack_count;
  unused_signal_stacks.begin += kSignalStackSize;
  return pointer_to<SignalStack>(unused_signal_stacks.begin) - 1;
}

void free_signal_stack(SignalStack* stack) {
  const MutexLock locked(signal_stack_lock);
  *stack = {};
  stack->next_free = std::exchange(free_signal_stacks, stack);
}

Mutex& get_signal_stack_lock() { return signal_stack_lock; }

void attach_signal_stack(SignalStack& stack, Range thread_stack) {
  this_thread.signal_stack = &stack;
  this_thread.thread_stack = thread_stack;
  this_thread.thread_id = thread_id();
  replace_if_unsafe();
}

void detach_signal_stack() {
  leave_idle_state();  // In case a handler that bypasses our stubs has called pthread_exit.
  if (this_thread.signal_stack == nullptr || confined) return;
  constexpr stack_t kDisabled{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
  if (sys::sigaltstack(&kDisabled, nullptr) != 0) return;
  SignalStack* stack = std::exchange(this_thread.signal_stack, nullptr);
  // Old frames would keep garbage alive.
  if (this_thread.has_used_signal_stack)
    sys::madvise(Range::sized(get_range(stack).begin, kSignalStackSize), MADV_DONTNEED);
  free_signal_stack(stack);
}

long change_signal_stack(const stack_t* stack, stack_t* previous) {
  std::optional<SignalsBlocked> blocked;
  if (stack != nullptr && !confined) blocked.emplace();
  const stack_t hidden = this_thread.hidden_signal_stack;
  const long result = sys::sigaltstack(stack, previous);
  if (result != 0 || this_thread.signal_stack == nullptr) return result;
  if (previous != nullptr && is_own_stack(*previous)) {
    const bool is_active = hidden.ss_size != 0 &&
                           ((previous->ss_flags & SS_ONSTACK) != 0 || is_on_hidden_signal_stack());
    *previous = hidden;
    if (is_active) previous->ss_flags |= SS_ONSTACK;
  }
  if (blocked) replace_if_unsafe();
  return 0;
}

bool is_on_hidden_signal_stack() {
  return get_range(this_thread.hidden_signal_stack)
      .contains(address_of(__builtin_frame_address(0)));
}

bool has_switched_to_signal_stack(const ucontext_t& context) {
  const Range stack = get_range(context.uc_stack);
  return stack.contains(address_of(&context)) &&
         !stack.contains(context.uc_mcontext.gregs[REG_RSP]);
}

void mark_signal_frame_stale(const ucontext_t& context) {
  if (is_own_stack(context.uc_stack) && has_switched_to_signal_stack(context))
    this_thread.has_stale_signal_frame = true;
}

void clear_stale_signal_frame() {
  constexpr std::size_t kUsedSize = kMaxSignalFrameSize + kSuspendHandlerStackSize;
  const Range stack = get_range(this_thread.signal_stack);
  if (!this_thread.has_stale_signal_frame || stack.empty() ||
      stack.contains(address_of(__builtin_frame_address(0))))
    return;
  this_thread.has_stale_signal_frame = false;
  std::memset(pointer_to(stack.end - kUsedSize), 0, kUsedSize);
}

void restore_autodisarm_stack(const ucontext_t& context) {
  if ((context.uc_stack.ss_flags & kAutodisarm) != 0) sys::sigaltstack(&context.uc_stack, nullptr);
}

std::ptrdiff_t prepare_stack_for_program(Address frame, ucontext_t& context) {
  const Range stack = get_range(context.uc_stack);
  if (!has_switched_to_signal_stack(context) || this_thread.signal_stack == nullptr) return 0;
  this_thread.has_used_signal_stack = true;
  this_thread.has_stale_signal_frame = false;
  if (!is_own_stack(context.uc_stack)) {
    if (frame - stack.begin < kMinSpaceForNesting && !confined) {
      // sigreturn reinstalls the program's stack. The kernel refuses a change from that stack.
      const SignalsBlocked blocked;
      run_on_stack(get_range(this_thread.signal_stack).end,
                   [&](Address /*saved_registers*/) { install_own_stack(context.uc_stack); });
    }
    return 0;
  }
  const Address destination = find_frame_destination(context.uc_mcontext.gregs[REG_RSP]);
  if (destination == 0) return 0;
  const Address displacement = align_down(destination - stack.end, kXsaveAlignment);
  std::memcpy(pointer_to(frame + displacement), pointer_to(frame), stack.end - frame);
  auto& registers = pointer_to<ucontext_t>(address_of(&context) + displacement)->uc_mcontext;
  registers.fpregs = pointer_to<_libc_fpstate>(address_of(registers.fpregs) + displacement);
  mark_signal_frame_stale(context);
  return static_cast<std::ptrdiff_t>(displacement);
}

}  // namespace gcm::os
