#include "profiler/root_scan.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "platform/linux/syscall.hpp"
#include "roots/thread_stacks.hpp"

namespace gcm::leaks {
namespace {

Range get_memory(const auto& object) { return Range::sized(address_of(&object), sizeof object); }

}  // namespace

Status RootScan::for_each_root(const StoppedHeap& heap, Visitor visit) {
  const auto visit_pointer = [&](std::string_view name, Address pointer) {
    visit({.address = pointer, .name = name}, get_memory(pointer));
  };
  const auto self = static_cast<std::uint32_t>(os::thread_id());
  roots_.kernel_roots.drop_delivered();
  return list_regions()
      .and_then([&] {
        return roots_.mappings.enumerate_ranges({.only_changes = false, .reclaims = false});
      })
      .and_then([&] { return visit_regions(RootKind::kMapping, visit); })
      .and_then([&] { return visit_regions(RootKind::kStack, visit); })
      .transform([&] {
        visit({.kind = RootKind::kRegisters, .thread = self, .name = {}},
              get_memory(own_.registers));
        for (const auto& [pointer, thread] : stack_pointers_)
          visit_pointer("[stack in use]", pointer);
        const auto visit_implicit = [&](Address root) { visit_pointer("[kernel or keep=]", root); };
        roots_.for_each_implicit_root(visit_implicit);
        references_.for_each_root_address(visit_implicit);
        visit_annotated(heap, visit);
      });
}

void RootScan::visit_annotated(const StoppedHeap& heap, Visitor visit) const {
  heap.for_each_ignored_block([&](const Block& block) {
    heap.read_block(block, [&](Range copy, Address origin) {
      visit({.address = origin, .name = "[ignored block]"}, copy);
    });
  });
  std::array<std::byte, 16 * kKiB> buffer;
  for (const Range region : registered_regions_) {
    read_in_pieces(roots_.memory, region, buffer, [&](Range copy, Address origin) {
      visit({.address = origin, .name = "[root region]"}, copy);
    });
  }
}

Status RootScan::list_regions() {
  stack_pointers_.emplace_back(own_.stack_pointer, os::thread_id());
  roots_.world.for_each_stopped(
      [&](pid_t thread, Address pointer) { stack_pointers_.emplace_back(pointer, thread); });
  std::ranges::sort(stack_pointers_);

  os::MappingList list;
  Address guard_end = 0;
  const bool listed = list.open(roots_.threads) && list.for_each([&](const os::Mapping& mapping) {
    add_region(mapping, mapping.range.begin == guard_end);
    if (!mapping.readable && !mapping.has_file) guard_end = mapping.range.end;
  });
  return listed ? Status{} : make_abort({.code = AbortCode::kMappingListFailed});
}

// Only a mapping that is nothing but a stack is dead below its stack pointer. Elsewhere that may be
// other data, or the stack of another coroutine.
void RootScan::add_region(const os::Mapping& mapping, bool follows_guard) {
  const Range range = mapping.range;
  Region& region = regions_.emplace_back(range, range.begin, 0,
                                         Vector<char>(mapping.name.begin(), mapping.name.end()));
  const bool is_main_stack = mapping.name == "[stack]";
  const auto descriptor = follows_guard && mapping.writable && !mapping.has_file
                              ? find_thread_descriptor(roots_.memory, range)
                              : std::nullopt;
  if (!is_main_stack && !descriptor) return;

  const auto lowest = std::ranges::lower_bound(stack_pointers_, std::pair{range.begin, 0});
  if (lowest != stack_pointers_.end() && range.contains(lowest->first)) {
    region.thread = lowest->second;
    if (dead_stack_ != DeadStack::kScanned) region.live_from = lowest->first;
  } else if (descriptor && dead_stack_ == DeadStack::kSkippedAndEnded) {
    clockid_t clock{};
    if (pthread_getcpuclockid(*descriptor, &clock) == ESRCH) region.live_from = *descriptor;
  }
}

Status RootScan::visit_regions(RootKind kind, Visitor visit) {
  return roots_.mappings.read_gathered([&](Range copy, Address origin) {
    const auto region = std::ranges::upper_bound(regions_, origin, {},
                                                 [](const Region& one) { return one.range.end; });
    if (region == regions_.end() || (region->thread != 0) != (kind == RootKind::kStack)) return;
    const std::size_t dead = std::min(std::max(region->live_from, origin) - origin, copy.size());
    const std::string_view name{region->name};
    visit({.kind = kind,
           .address = origin + dead,
           .thread = static_cast<std::uint32_t>(region->thread),
           .name = kind == RootKind::kStack ? std::string_view{} : name},
          {copy.begin + dead, copy.end});
  });
}

}  // namespace gcm::leaks
