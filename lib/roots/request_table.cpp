#include "roots/request_table.hpp"

namespace gcm {
namespace {

// These bound the table where completions are missed, as when a program reads its AIO ring itself,
// or where one tag always has a request in flight.
constexpr std::size_t kMaxTags = 1 << 17;
constexpr std::size_t kMaxPointersPerTag = 4096;

}  // namespace

void RequestTable::add_request(std::uint64_t tag, std::span<const Address> pointers) {
  if (by_tag_.size() == kMaxTags) stop_matching();
  if (!is_matching_) {
    keep_until_freed(pointers);
    return;
  }
  Requests& requests = by_tag_[tag];
  ++requests.count;
  if (requests.pointers.size() >= kMaxPointersPerTag) {
    keep_until_freed(requests.pointers);
    requests.pointers.clear();
  }
  requests.pointers.insert(requests.pointers.end(), pointers.begin(), pointers.end());
}

void RequestTable::complete_request(std::uint64_t tag) {
  const auto found = by_tag_.find(tag);
  if (found != by_tag_.end() && --found->second.count == 0) by_tag_.erase(found);
}

void RequestTable::keep_until_freed(std::span<const Address> pointers) {
  for (const Address pointer : pointers) unmatched_.try_emplace(pointer);
}

void RequestTable::stop_matching() {
  if (!std::exchange(is_matching_, false)) return;
  for (const auto& [tag, requests] : by_tag_) keep_until_freed(requests.pointers);
  by_tag_.clear();
}

void RequestTable::remove_pointers_if(FunctionRef<bool(Address)> is_freed) {
  for (auto& [tag, requests] : by_tag_) std::erase_if(requests.pointers, is_freed);
  std::erase_if(unmatched_, [&](const auto& entry) { return is_freed(entry.first); });
}

void RequestTable::for_each_pointer(FunctionRef<void(Address)> visit) const {
  for (const auto& [tag, requests] : by_tag_) {
    for (const Address pointer : requests.pointers) visit(pointer);
  }
  for (const auto& [pointer, unused] : unmatched_) visit(pointer);
}

}  // namespace gcm
