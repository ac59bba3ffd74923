#pragma once

#include <cstdint>
#include <span>

#include "base/function_ref.hpp"
#include "base/range.hpp"
#include "heap/metadata_allocator.hpp"

namespace gcm {

// The heap pointers of asynchronous I/O requests in flight. A completion names its request only by
// the program's tag, which need not be unique, so pointers are dropped when no request with their
// tag is left. Those that cannot be matched stay until their block is freed. Not thread-safe.
class RequestTable {
 public:
  // Every request has to be added, even one without pointers, since its completion will count.
  void add_request(std::uint64_t tag, std::span<const Address> pointers);
  void complete_request(std::uint64_t tag);

  void keep_until_freed(std::span<const Address> pointers);
  // For when a completion may not belong to a request that was added.
  void stop_matching();

  void remove_pointers_if(FunctionRef<bool(Address)> is_freed);
  void for_each_pointer(FunctionRef<void(Address)> visit) const;

 private:
  struct Requests {
    std::size_t count = 0;
    Vector<Address> pointers;
  };

  HashMap<std::uint64_t, Requests> by_tag_;
  HashMap<Address, bool> unmatched_;  // The value is unused.
  bool is_matching_ = true;
};

}  // namespace gcm
