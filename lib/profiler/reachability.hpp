#pragma once

#include "profiler/heap_graph.hpp"
#include "profiler/leak_report.hpp"

namespace gcm::leaks {

// Finds the blocks that the roots lead to, and a shortest path to each. For one thread.
class Reachability {
 public:
  explicit Reachability(const HeapGraph& graph);

  // `root.address` holds a pointer to `target`. Of two equally short paths, the one from the
  // earlier root is reported: add globals before stacks.
  void add_root(const Root& root, BlockIndex target);

  // Call once, after the last root.
  void trace();

  [[nodiscard]] bool reaches(BlockIndex block) const { return parents_[block] != kUnreached; }
  // Breadth first.
  [[nodiscard]] std::span<const BlockIndex> get_reached() const { return reached_; }

  // After trace(). By retained size, largest first; the first groups have a retention path.
  [[nodiscard]] Vector<ReachableGroup> group_by_stack() const;

 private:
  static constexpr std::uint32_t kUnreached = 0;

  bool reach(BlockIndex block, std::size_t parent_position);
  void add_paths(Vector<ReachableGroup>& groups, std::size_t stack_limit) const;
  [[nodiscard]] RetentionPath find_path(std::size_t position, std::size_t stack_limit) const;

  const HeapGraph& graph_;
  LargeVector<BlockIndex> reached_;  // Breadth first, so it starts with the targets of roots_.
  Vector<Root> roots_;
  // By block: one more than the position of its parent in reached_, or kUnreached.
  LargeVector<std::uint32_t> parents_;
};

}  // namespace gcm::leaks
