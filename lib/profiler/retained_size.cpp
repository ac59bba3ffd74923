// Dominators by Lengauer and Tarjan's algorithm with path compression, in O(m log n). Semi-NCA is
// quadratic on a common shape: a long list whose elements are also in a hash table. Nothing is
// recursive, since a path may be as long as the heap.

#include "profiler/retained_size.hpp"

#include <algorithm>
#include <ranges>

namespace gcm::leaks {
namespace {

class DominatorTree {
 public:
  DominatorTree(const HeapGraph& graph, std::span<const BlockIndex> root_targets,
                std::size_t reachable_count)
      : graph_(graph) {
    vertices_.reserve(reachable_count + 1);
    number_vertices(root_targets);
    find_dominators();
  }

  Vector<AllocationCount> sum_by_stack() &&;

 private:
  // The position in depth-first preorder. 0 is a virtual root, and also ends each list.
  using Number = std::uint32_t;

  struct Vertex {
    BlockIndex block = 0;
    Number dominator = 0;  // At first the parent; while in a bucket, the next vertex there.
    Number semidominator = 0;
    Number ancestor = 0;  // In the compressed forest.
    Number label = 0;     // The vertex of least semidominator on the path up to `ancestor`.
    Number bucket = 0;    // The first vertex whose semidominator this is.
    std::uint32_t first_back_edge = 0;
  };
  // An edge to a lower number, in its target's list.
  struct BackEdge {
    Number source;
    std::uint32_t next;
  };

  void number_vertices(std::span<const BlockIndex> root_targets);
  void find_dominators();
  Number evaluate(Number vertex, Number current);

  const HeapGraph& graph_;
  LargeVector<Vertex> vertices_;
  LargeVector<BackEdge> back_edges_{BackEdge{}};
  Vector<Number> path_;
};

void DominatorTree::number_vertices(std::span<const BlockIndex> root_targets) {
  struct Pending {
    Number source;
    std::span<const BlockIndex> targets;
  };
  LargeVector<Number> numbers(graph_.get_index_limit());
  Vector<Pending> stack;
  if (!root_targets.empty()) stack.emplace_back(0, root_targets);
  vertices_.emplace_back();
  while (!stack.empty()) {
    const Number source = stack.back().source;
    std::span<const BlockIndex>& targets = stack.back().targets;
    const BlockIndex block = targets.front();
    targets = targets.subspan(1);
    if (targets.empty()) stack.pop_back();

    Number& target = numbers[block];
    if (target > source) {
      vertices_[target].semidominator = std::min(vertices_[target].semidominator, source);
    } else if (target != 0) {
      back_edges_.emplace_back(
          source, std::exchange(vertices_[target].first_back_edge, back_edges_.size()));
    } else if (graph_.contains(block)) {
      target = vertices_.size();
      vertices_.push_back({.block = block,
                           .dominator = source,
                           .semidominator = source,
                           .ancestor = source,
                           .label = target});
      if (const auto edges = graph_.get_edges(block); !edges.empty()) {
        stack.emplace_back(target, edges);
      }
    }
  }
}

// The vertices above `current` are linked to their parents.
DominatorTree::Number DominatorTree::evaluate(Number vertex, Number current) {
  for (Number number = vertex; vertices_[number].ancestor > current;
       number = vertices_[number].ancestor) {
    path_.push_back(number);
  }
  for (; !path_.empty(); path_.pop_back()) {
    Vertex& child = vertices_[path_.back()];
    const Vertex& ancestor = vertices_[child.ancestor];
    if (vertices_[ancestor.label].semidominator < vertices_[child.label].semidominator) {
      child.label = ancestor.label;
    }
    child.ancestor = ancestor.ancestor;
  }
  return vertices_[vertex].label;
}

void DominatorTree::find_dominators() {
  for (Number current = vertices_.size() - 1; current != 0; --current) {
    Vertex& vertex = vertices_[current];
    for (Number member = vertex.bucket; member != 0;) {
      const Number least = evaluate(member, current);
      member = std::exchange(vertices_[member].dominator,
                             vertices_[least].semidominator < current ? least : current);
    }
    for (auto edge = vertex.first_back_edge; edge != 0; edge = back_edges_[edge].next) {
      const Number least = evaluate(back_edges_[edge].source, current);
      vertex.semidominator = std::min(vertex.semidominator, vertices_[least].semidominator);
    }
    if (vertex.semidominator == 0) {
      vertex.dominator = 0;
    } else if (vertex.semidominator != vertex.dominator) {
      vertex.dominator = std::exchange(vertices_[vertex.semidominator].bucket, current);
    }
  }
  for (Vertex& vertex : vertices_) {
    if (vertex.dominator != vertex.semidominator) {
      vertex.dominator = vertices_[vertex.dominator].dominator;
    }
  }
}

// In a preorder of the dominator tree each subtree is contiguous, so one bound for each stack tells
// whether a block is dominated by another from its stack.
Vector<AllocationCount> DominatorTree::sum_by_stack() && {
  struct Subtree {
    std::uint64_t bytes = 0;
    std::uint32_t blocks = 0;
    std::uint32_t next_child_position = 0;
  };
  LargeVector<Subtree> subtrees(vertices_.size());
  for (Number number = vertices_.size() - 1; number != 0; --number) {
    Subtree& subtree = subtrees[number];
    Subtree& parent = subtrees[vertices_[number].dominator];
    parent.bytes += subtree.bytes += graph_.get_count(vertices_[number].block).bytes;
    parent.blocks += ++subtree.blocks;
  }
  LargeVector<Number> preorder(vertices_.size() - 1);
  for (Number number = 1; number < vertices_.size(); ++number) {
    std::uint32_t& position = subtrees[vertices_[number].dominator].next_child_position;
    preorder[position] = number;
    subtrees[number].next_child_position = position + 1;
    position += subtrees[number].blocks;
  }

  Vector<AllocationCount> retained;
  Vector<std::uint32_t> counted_until;
  for (std::uint32_t position = 0; position < preorder.size(); ++position) {
    const StackId stack = graph_.get_stack(vertices_[preorder[position]].block);
    std::uint32_t& end = get_or_add(counted_until, stack);
    if (position < end) continue;
    const Subtree& subtree = subtrees[preorder[position]];
    get_or_add(retained, stack) += {.bytes = subtree.bytes, .blocks = subtree.blocks};
    end = position + subtree.blocks;
  }
  return retained;
}

}  // namespace

Vector<AllocationCount> compute_retained_sizes(const HeapGraph& graph,
                                               std::span<const BlockIndex> root_targets,
                                               std::size_t reachable_count) {
  return DominatorTree{graph, root_targets, reachable_count}.sum_by_stack();
}

}  // namespace gcm::leaks
