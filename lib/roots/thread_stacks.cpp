#include "roots/thread_stacks.hpp"

#include <algorithm>
#include <array>

#include "platform/linux/syscall.hpp"

namespace gcm {

std::optional<Address> find_thread_descriptor(const os::ProcessMemory& memory, Range stack) {
  std::array<Address, kSystemPageSize / sizeof(Address)> words{};
  const Range top{stack.end - sizeof words, stack.end};
  if (memory.read(top, words.data()) != sizeof words) return std::nullopt;
  // Its first and third words point to it, and the rest of it has to fit too.
  for (std::size_t index = 0; index < words.size() / 2; ++index) {
    const Address address = top.begin + (index * sizeof(Address));
    if (words[index] == address && words[index + 2] == address) return address;
  }
  return std::nullopt;
}

void ThreadStacks::enumerate(const ThreadSuspender& world, Address own_stack_pointer,
                             os::MappingList& list, const os::ProcessMemory& memory) {
  constexpr std::size_t kOtherStackSize = 16 * kKiB;
  std::swap(threads_, previous_threads_);
  threads_.assign(1, {os::thread_id(), own_stack_pointer, {}});
  world.for_each_stopped([this](pid_t id, Address pointer) { threads_.emplace_back(id, pointer); });
  std::ranges::sort(threads_, {}, &Thread::stack_pointer);

  auto previous = previous_threads_.begin();
  for (Thread& thread : threads_) {
    while (previous != previous_threads_.end() && previous->stack.end <= thread.stack_pointer)
      ++previous;
    if (previous != previous_threads_.end() && previous->id == thread.id &&
        previous->stack.contains(thread.stack_pointer)) {
      thread.stack = previous->stack;
    }
  }
  find_stacks(list, memory);

  stacks_.clear();
  for (const auto& [id, pointer, stack] : threads_) {
    stacks_.push_back(stack.empty()
                          ? ThreadStack{{pointer, pointer}, Range::sized(pointer, kOtherStackSize)}
                          : ThreadStack{{stack.begin, pointer}, {pointer, stack.end}});
  }
}

void ThreadStacks::find_stacks(os::MappingList& list, const os::ProcessMemory& memory) {
  Vector<Address> pointers;
  for (const Thread& thread : threads_) {
    if (thread.stack.empty()) pointers.push_back(thread.stack_pointer);
  }
  std::ignore = list.for_each_containing(pointers, [&](const os::Mapping& mapping) {
    const auto first =
        std::ranges::lower_bound(threads_, mapping.range.begin, {}, &Thread::stack_pointer);
    const auto last =
        std::ranges::lower_bound(threads_, mapping.range.end, {}, &Thread::stack_pointer);
    // Without a guard page, the kernel may have merged the stack with other data below it.
    const Range guard{mapping.range.begin - 1, mapping.range.begin};
    if (last - first == 1 &&
        (mapping.name == "[stack]" || (!mapping.has_file && !os::is_range_readable(guard) &&
                                       find_thread_descriptor(memory, mapping.range)))) {
      first->stack = mapping.range;
    }
  });
}

}  // namespace gcm
