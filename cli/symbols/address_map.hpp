#pragma once

#include <cstdint>
#include <map>
#include <utility>

namespace gcm::cli {

// Finds the range around an address. Of ranges that start together, the first one added wins.
template <typename Value>
class AddressMap {
 public:
  void add(std::uint64_t begin, std::uint64_t end, Value value) {
    if (begin < end) ranges_.try_emplace(begin, end, std::move(value));
  }

  // Null if there is none.
  Value* find(std::uint64_t address) {
    auto range = ranges_.upper_bound(address);
    if (range == ranges_.begin()) return nullptr;
    auto& [end, value] = (--range)->second;
    return address < end ? &value : nullptr;
  }

 private:
  std::map<std::uint64_t, std::pair<std::uint64_t, Value>> ranges_;
};

}  // namespace gcm::cli
