#pragma once

#include <cstdint>

#include "base/function_ref.hpp"
#include "heap/metadata_allocator.hpp"

namespace gcm {

// An optimised loop over `table[index - first]` may keep only `table - first` and `index`, in
// registers or on the stack. This pairs each word near the heap with the integers around it, at
// the scales of x86-64's addressing modes.
class BiasedPointerFinder {
 public:
  void reset(Range heap);
  // Copies of the live part of a stack, in address order.
  void add_words(Range copy);

  // Visits the sums that lie in the heap.
  void for_each_sum(FunctionRef<void(Address base, Address sum)> visit);

 private:
  struct Base {
    Address address;
    std::size_t next_index;  // The position in `indices_` of the first that follows it.
  };

  struct Index {
    bool operator==(const Index&) const = default;

    std::int64_t value;
    bool may_be_address_half = false;
  };

  void add_index(Index index);

  Range heap_;
  Vector<Base> bases_;
  Vector<Index> indices_;
  HashMap<std::int64_t, unsigned> address_half_counts_;
};

}  // namespace gcm
