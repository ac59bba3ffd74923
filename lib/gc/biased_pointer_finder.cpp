#include "gc/biased_pointer_finder.hpp"

#include <algorithm>
#include <cstdlib>

#include "platform/x86_64/word.hpp"

namespace gcm {
namespace {

// Enough for an index that is a time in seconds.
constexpr std::int64_t kMaxIndex = std::int64_t{1} << 33;
constexpr std::size_t kMaxBias = 8 * kMaxIndex;

// The pairs tried in a pause. With more words than that allows, each base still meets this many
// indices on either side: those of its own frame, and of the frames that saved its registers.
constexpr std::size_t kMaxPairCount = 8 * kKiB;
constexpr std::size_t kMinIndexDistance = 16;

// An upper half in this range that this many words share is that of the addresses in a mapping,
// such as a stack or a library. As an index it would lead from every base to unrelated garbage.
constexpr std::uint64_t kMinAddressHalf = 0x1000;
constexpr std::uint64_t kMaxAddressHalf = 0x7fff;
constexpr unsigned kMinWordsOfMapping = 4;

}  // namespace

void BiasedPointerFinder::reset(Range heap) {
  heap_ = heap;
  bases_.clear();
  indices_.clear();
  address_half_counts_.clear();
}

void BiasedPointerFinder::add_index(Index index) {
  if (index.value != 0 && (indices_.empty() || indices_.back() != index)) indices_.push_back(index);
}

void BiasedPointerFinder::add_words(Range copy) {
  const Range near_heap{heap_.begin - kMaxBias, heap_.end + kMaxBias};
  for (Address at = copy.begin; at + sizeof(Address) <= copy.end; at += sizeof(Address)) {
    const std::uint64_t word = os::racy_word_at(at);
    const auto integer = static_cast<std::int64_t>(word);
    if (near_heap.contains(word)) {
      if (bases_.empty() || bases_.back().address != word)
        bases_.push_back({word, indices_.size()});
      continue;
    }
    if (integer > -kMaxIndex && integer < kMaxIndex) add_index({integer});
    // A spilled `int` fills either half of a word.
    const bool may_be_address = word >> 32 >= kMinAddressHalf && word >> 32 <= kMaxAddressHalf;
    if (may_be_address) ++address_half_counts_[integer >> 32];
    for (const Index half :
         {Index{static_cast<std::int32_t>(word)}, Index{integer >> 32, may_be_address}}) {
      if (std::abs(half.value) < (1 << 24)) add_index(half);
    }
  }
}

void BiasedPointerFinder::for_each_sum(FunctionRef<void(Address, Address)> visit) {
  for (Index& index : indices_) {
    if (index.may_be_address_half && address_half_counts_[index.value] >= kMinWordsOfMapping)
      index.value = 0;
  }
  const std::size_t distance = std::max(kMaxPairCount / 2 / (bases_.size() + 1), kMinIndexDistance);
  for (const Base& base : bases_) {
    const std::size_t end = std::min(base.next_index + distance, indices_.size());
    for (std::size_t position = base.next_index - std::min(base.next_index, distance);
         position < end; ++position) {
      const std::int64_t index = indices_[position].value;
      if (index == 0) continue;
      for (const std::int64_t scale : {1, 2, 4, 8}) {
        const Address sum = base.address + (index * scale);
        if (heap_.contains(sum)) visit(base.address, sum);
      }
    }
  }
}

}  // namespace gcm
