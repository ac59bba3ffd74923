#include "profiler/reachability.hpp"

#include <algorithm>
#include <ranges>

#include "profiler/retained_size.hpp"

namespace gcm::leaks {
namespace {

// Trades how many groups are explained against time: one path may be as long as the heap.
constexpr std::size_t kMaxGroupsWithPaths = 32;

}  // namespace

Reachability::Reachability(const HeapGraph& graph)
    : graph_(graph), parents_(graph.get_index_limit()) {
  reached_.reserve(graph.get_index_limit());
}

bool Reachability::reach(BlockIndex block, std::size_t parent_position) {
  if (reaches(block) || !graph_.contains(block)) return false;
  parents_[block] = parent_position + 1;
  reached_.push_back(block);
  return true;
}

void Reachability::add_root(const Root& root, BlockIndex target) {
  if (reach(target, 0)) roots_.push_back(root);
}

void Reachability::trace() {
  for (std::size_t position = 0; position < reached_.size(); ++position) {
    for (const BlockIndex target : graph_.get_edges(reached_[position])) reach(target, position);
  }
}

Vector<ReachableGroup> Reachability::group_by_stack() const {
  Vector<AllocationCount> counts;
  for (const BlockIndex block : reached_) {
    get_or_add(counts, graph_.get_stack(block)) += graph_.get_count(block);
  }
  const Vector<AllocationCount> retained =
      compute_retained_sizes(graph_, std::span(reached_).first(roots_.size()), reached_.size());
  Vector<ReachableGroup> groups;
  for (std::size_t stack = 0; stack < counts.size(); ++stack) {
    if (counts[stack].blocks == 0) continue;
    groups.emplace_back(static_cast<StackId>(stack), counts[stack], std::nullopt, retained[stack]);
  }
  std::ranges::sort(groups, std::greater{}, &ReachableGroup::retained);
  add_paths(groups, counts.size());
  return groups;
}

// A group is explained by its median byte in order of depth. The nearest block would often be the
// one that a local variable happens to point to, and say nothing about the rest.
void Reachability::add_paths(Vector<ReachableGroup>& groups, std::size_t stack_limit) const {
  struct Search {
    ReachableGroup* group = nullptr;
    std::uint64_t bytes_seen = 0;
  };
  Vector<Search> searches(stack_limit);
  std::size_t pending_count = std::min(groups.size(), kMaxGroupsWithPaths);
  for (ReachableGroup& group : std::span(groups).first(pending_count)) {
    searches[std::to_underlying(group.stack)].group = &group;
  }
  for (std::size_t position = 0; pending_count != 0; ++position) {
    const BlockIndex block = reached_[position];
    auto& [group, bytes_seen] = searches[std::to_underlying(graph_.get_stack(block))];
    if (group == nullptr) continue;
    bytes_seen += graph_.get_count(block).bytes;
    if (2 * bytes_seen < group->count.bytes) continue;
    std::exchange(group, nullptr)->path = find_path(position, stack_limit);
    --pending_count;
  }
}

// Each stack appears once: a stretch that returns to a stack folds into that stack's step, so a
// list is one step even if its nodes come from several stacks.
RetentionPath Reachability::find_path(std::size_t position, std::size_t stack_limit) const {
  Vector<PathStep> steps;
  Vector<bool> is_on_path(stack_limit);
  for (;; position = parents_[reached_[position]] - 1) {
    const StackId stack = graph_.get_stack(reached_[position]);
    if (!is_on_path[std::to_underlying(stack)]) steps.emplace_back(stack, 0);
    is_on_path[std::to_underlying(stack)] = true;
    while (steps.back().stack != stack) {
      const PathStep folded = steps.back();
      steps.pop_back();
      is_on_path[std::to_underlying(folded.stack)] = false;
      steps.back().blocks += folded.blocks;
    }
    ++steps.back().blocks;
    if (position < roots_.size()) break;
  }
  std::ranges::reverse(steps);
  Root root = roots_[position];
  const std::string_view name = std::exchange(root.name, {});
  return {.root = root, .steps = std::move(steps), .root_name = {name.begin(), name.end()}};
}

}  // namespace gcm::leaks
