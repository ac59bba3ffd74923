// Two passes of flood fills find the direct blocks in linear time. The first starts from each lost
// block that no earlier fill has covered, so only later starts can lead to a start. The second
// takes the starts in reverse: one that is still uncovered when its turn comes has nothing leading
// to it, except from within its own strongly connected component.

#include "profiler/lost_blocks.hpp"

#include <algorithm>
#include <ranges>

namespace gcm::leaks {
namespace {

class Classifier {
 public:
  Classifier(const HeapGraph& graph, const Reachability& reachability, StackOrder precedes,
             std::span<const BlockIndex> encoded_targets)
      : graph_(graph),
        precedes_(precedes),
        encoded_targets_(encoded_targets),
        states_(graph.get_index_limit()) {
    for (BlockIndex block = 0; block < states_.size(); ++block) {
      if (graph.contains(block) && !reachability.reaches(block)) states_[block] = State::kLost;
    }
  }

  Vector<LostGroup> classify() && {
    for (BlockIndex block = 0; block < states_.size(); ++block) {
      if (states_[block] != State::kLost) continue;
      fill(block, State::kLost, State::kCovered);
      states_[block] = State::kStart;
    }
    for (BlockIndex block = states_.size(); block-- > 0;) {
      if (states_[block] == State::kStart) count_leak(block);
    }
    return std::move(groups_);
  }

 private:
  enum class State : std::uint8_t { kDone, kInCycle, kCovered, kStart, kLost };

  // Sets the blocks that `start` leads to through states from `min_state` up to `new_state`, and
  // leaves them in filled_. Returns whether one points back to `start`.
  bool fill(BlockIndex start, State min_state, State new_state) {
    bool is_cycle = false;
    states_[start] = new_state;
    filled_.clear();
    filled_.push_back(start);
    for (std::size_t position = 0; position < filled_.size(); ++position) {
      for (const BlockIndex target : graph_.get_edges(filled_[position])) {
        is_cycle |= target == start;
        if (states_[target] < min_state) continue;
        states_[target] = new_state;
        filled_.push_back(target);
      }
    }
    return is_cycle;
  }

  // Marks the blocks of filled_ that lead back to `start`, and returns the one to count as direct.
  BlockIndex mark_cycle(BlockIndex start) {
    reverse_edges_.clear();
    for (const BlockIndex source : filled_) {
      for (const BlockIndex target : graph_.get_edges(source)) {
        reverse_edges_.emplace_back(target, source);
      }
    }
    std::ranges::sort(reverse_edges_);
    BlockIndex direct = start;
    states_[start] = State::kInCycle;
    for (pending_.assign(1, start); !pending_.empty();) {
      const BlockIndex member = pending_.back();
      pending_.pop_back();
      if (is_preferred(member, direct)) direct = member;
      for (auto edge = std::ranges::lower_bound(reverse_edges_, std::pair{member, BlockIndex{0}});
           edge != reverse_edges_.end() && edge->first == member; ++edge) {
        if (std::exchange(states_[edge->second], State::kInCycle) != State::kInCycle) {
          pending_.push_back(edge->second);
        }
      }
    }
    return direct;
  }

  // Independent of the blocks' addresses, which vary from run to run.
  [[nodiscard]] bool is_preferred(BlockIndex block, BlockIndex other) const {
    if (graph_.get_stack(block) != graph_.get_stack(other)) {
      return precedes_(graph_.get_stack(block), graph_.get_stack(other));
    }
    return graph_.get_count(block) > graph_.get_count(other);
  }

  void count_leak(BlockIndex start) {
    const bool is_cycle = fill(start, State::kCovered, State::kDone);
    const BlockIndex direct = is_cycle ? mark_cycle(start) : start;
    const StackId stack = graph_.get_stack(direct);
    std::uint32_t& group_number = get_or_add(group_numbers_, stack)[is_cycle ? 1 : 0];
    if (group_number == 0) {
      groups_.emplace_back(stack, is_cycle);
      group_number = groups_.size();
    }
    LostGroup& group = groups_[group_number - 1];
    group.direct += graph_.get_count(direct);
    bool is_encoded_target = false;
    for (const BlockIndex block : filled_) {
      const bool in_cycle = states_[block] == State::kInCycle;
      if (block == direct || in_cycle) {
        is_encoded_target |= std::ranges::binary_search(encoded_targets_, block);
      }
      if (block == direct) continue;
      IndirectGroup& held = get_indirect_group(group_number, graph_.get_stack(block));
      held.count += graph_.get_count(block);
      held.in_cycle |= in_cycle;
    }
    if (is_encoded_target) ++group.encoded_count;
  }

  IndirectGroup& get_indirect_group(std::uint64_t group_number, StackId stack) {
    Vector<IndirectGroup>& holds = groups_[group_number - 1].holds;
    const auto [entry, is_new] =
        hold_indices_.try_emplace((group_number << 32) | std::to_underlying(stack), holds.size());
    return is_new ? holds.emplace_back(stack) : holds[entry->second];
  }

  const HeapGraph& graph_;
  const StackOrder precedes_;
  const std::span<const BlockIndex> encoded_targets_;
  LargeVector<State> states_;
  LargeVector<BlockIndex> filled_;
  Vector<BlockIndex> pending_;
  LargeVector<std::pair<BlockIndex, BlockIndex>> reverse_edges_;  // Target and source.
  Vector<LostGroup> groups_;
  // By stack and by LostGroup::cycle: one more than the index in groups_, or 0.
  Vector<std::array<std::uint32_t, 2>> group_numbers_;
  HashMap<std::uint64_t, std::uint32_t> hold_indices_;  // By group number and stack.
};

}  // namespace

Vector<LostGroup> classify_lost(const HeapGraph& graph, const Reachability& reachability,
                                StackOrder precedes, std::span<const BlockIndex> encoded_targets) {
  return Classifier{graph, reachability, precedes, encoded_targets}.classify();
}

}  // namespace gcm::leaks
