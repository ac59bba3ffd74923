#include "symbols/build_report.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <unordered_map>

#include "symbols/source_lines.hpp"

namespace gcm::cli {
namespace {

AllocationCount get_size(const Leak& leak) { return leak.total(); }
AllocationCount get_size(const Reachable& group) { return group.count; }

void merge_into(Allocations& sum, const Allocations& other) {
  sum.count += other.count;
  sum.in_cycle |= other.in_cycle;
}

void merge_into(Leak& sum, const Leak& other) {
  sum.direct += other.direct;
  sum.encoded_count += other.encoded_count;
  sum.holds.append_range(other.holds);
}

void merge_into(Reachable& sum, const Reachable& other) {
  if (other.path && (!sum.path || other.count > sum.count)) sum.path = other.path;
  if (sum.retained) *sum.retained += other.get_retained();
  sum.count += other.count;
}

// Groups with equal stacks are merged only if this is equal too.
std::size_t get_variant(const Allocations& /*held*/) { return 0; }
std::size_t get_variant(const Reachable& group) { return std::hash<std::string>{}(group.label); }
std::size_t get_variant(const Leak& leak) {
  return (std::hash<std::string>{}(leak.label) * 8) + (std::to_underlying(leak.status) * 2) +
         (leak.cycle ? 1 : 0);
}

// Three words, or the bytes of a stack and one word.
struct KeyHash {
  std::size_t operator()(const std::array<std::uint64_t, 3>& key) const {
    return key[0] + (2 * key[1]) + key[2];
  }
  std::size_t operator()(const std::pair<std::string_view, std::size_t>& key) const {
    return std::hash<std::string_view>{}(key.first) + key.second;
  }
};

// Sums the groups that have the same stack, into the first of them.
template <typename Group>
void merge_equal(std::vector<Group>& groups) {
  if (groups.size() < 2) return;
  // The keys stay valid, since moving a group does not move its stack's elements.
  std::unordered_map<std::pair<std::string_view, std::size_t>, std::size_t, KeyHash> indices(
      groups.size());
  std::size_t count = 0;
  for (Group& group : groups) {
    const std::string_view bytes{reinterpret_cast<const char*>(group.stack.data()),
                                 std::span(group.stack).size_bytes()};
    const auto [entry, is_new] = indices.try_emplace({bytes, get_variant(group)}, count);
    if (!is_new) {
      merge_into(groups[entry->second], group);
    } else if (Group& destination = groups[count++]; &destination != &group) {
      destination = std::move(group);
    }
  }
  groups.resize(count);
}

// A stack's origin and id are the same in every process that inherited it, and in no other.
template <typename Group>
struct InheritedGroups {
  void keep_largest(const Snapshot& snapshot, leaks::StackId id, Group candidate) {
    const auto [entry, is_new] = indices.try_emplace(
        {snapshot.stacks.at(id).origin, std::to_underlying(id), get_variant(candidate)},
        groups.size());
    if (is_new) {
      groups.push_back(std::move(candidate));
    } else if (get_size(candidate) > get_size(groups[entry->second])) {
      groups[entry->second] = std::move(candidate);
    }
  }

  std::vector<Group> groups;
  std::unordered_map<std::array<std::uint64_t, 3>, std::size_t, KeyHash> indices;
};

std::string name_root(const Snapshot::Path& path, FrameTable& frames) {
  switch (path.kind) {
    case RootKind::kGlobal:
      return frames.name_global(path.slot);
    case RootKind::kStack:
    case RootKind::kRegisters:
      return path.name.empty() ? std::format("thread {}", path.thread)
                               : std::format("thread {} ({})", path.thread, path.name);
    case RootKind::kMapping:
      return std::format("{} at {:#x}", path.name.empty() ? "[anonymous]" : path.name,
                         path.slot.address);
  }
  std::unreachable();
}

Leak resolve(const Snapshot::Lost& lost, FrameTable& frames) {
  Leak leak{.stack = frames.resolve(lost.stack),
            .cycle = lost.cycle,
            .direct = lost.direct,
            .holds = {},
            .encoded_count = lost.encoded_count,
            .label = lost.label};
  for (const auto& held : lost.holds) {
    leak.holds.emplace_back(frames.resolve(held.stack), held.count, held.in_cycle);
  }
  return leak;
}

Reachable resolve(const Snapshot::Reachable& raw, FrameTable& frames, bool needs_stacks) {
  Reachable group{.stack = {}, .count = raw.count, .path = {}, .retained = {}, .label = raw.label};
  if (raw.retained.blocks != 0) group.retained = raw.retained;
  if (needs_stacks) group.stack = frames.resolve(raw.stack);
  if (raw.path && (needs_stacks || raw.retained.bytes >= kNotableBytes)) {
    group.path.emplace(raw.path->kind, name_root(*raw.path, frames));
    for (const auto& step : raw.path->steps) {
      if (needs_stacks) group.path->steps.emplace_back(frames.resolve(step.stack), step.blocks);
    }
  }
  return group;
}

}  // namespace

Report ReportBuilder::build(std::span<const Snapshot> snapshots, bool needs_reachable_stacks) {
  InheritedGroups<Leak> leaks;
  InheritedGroups<Reachable> reachable;
  for (const Snapshot& snapshot : snapshots) {
    frames_.enter(snapshot);
    std::vector<Leak> resolved;
    resolved.reserve(snapshot.lost.size());
    for (const auto& lost : snapshot.lost) resolved.push_back(resolve(lost, frames_));
    sanitizer_suppressions_.apply(snapshot, symbols_, resolved);
    for (std::size_t index = 0; index < resolved.size(); ++index) {
      const Snapshot::Lost& lost = snapshot.lost[index];
      leaks.keep_largest(snapshot, lost.stack, std::move(resolved[index]));
    }
    for (const auto& group : snapshot.reachable) {
      reachable.keep_largest(snapshot, group.stack,
                             resolve(group, frames_, needs_reachable_stacks));
    }
  }

  Report report = symbols_;
  for (const Snapshot& snapshot : snapshots) report.processes.push_back(snapshot.process);
  report.leaks = std::move(leaks.groups);
  report.reachable = std::move(reachable.groups);
  merge_equal(report.leaks);
  for (Leak& leak : report.leaks) merge_equal(leak.holds);
  if (needs_reachable_stacks) merge_equal(report.reachable);
  report.sort_largest_first();
  add_source_lines(report);
  sanitizer_suppressions_.list_unused(report);
  return report;
}

}  // namespace gcm::cli
