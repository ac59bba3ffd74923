#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/function_ref.hpp"
#include "base/range.hpp"
#include "platform/linux/descriptor.hpp"
#include "platform/linux/thread_list.hpp"

namespace gcm::os {

struct Mapping {
  Range range;
  bool readable = false;
  bool writable = false;
  bool executable = false;
  bool shared = false;
  bool has_file = false;
  std::uint64_t offset = 0;
  std::uint64_t inode = 0;
  std::size_t page_size = 0;  // Zero if unknown.
  std::string_view name;      // Valid during the visit only.

  // Parses a line of /proc/self/maps.
  static Mapping parse(std::string_view line);
};

// What /proc/self/smaps says of one mapping.
struct MappingUsage {
  Range range;
  bool shared = false;
  std::size_t page_size = 0;
  std::size_t anonymous_bytes = 0;  // Resident, including hugetlb pages.
  std::size_t swap_bytes = 0;
  bool is_inherited = true;  // False after MADV_DONTFORK or MADV_WIPEONFORK.
};

// This process's mappings. One thread at a time, with 16 KiB of stack to spare.
//
// Visits are in address order. They return false if the list may be incomplete.
class MappingList {
 public:
  using Visitor = FunctionRef<void(const Mapping&)>;

  [[nodiscard]] bool open(const ThreadList& threads);
  void close();

  [[nodiscard]] bool for_each(Visitor visit);

  // From Linux 6.11 these two cost a system call for each visit, and parse no text.
  [[nodiscard]] bool for_each_shared(Visitor visit);
  // `addresses` is sorted. Each mapping is visited once.
  [[nodiscard]] bool for_each_containing(std::span<const Address> addresses, Visitor visit);

  // The kernel walks every page table for this.
  [[nodiscard]] bool for_each_usage(FunctionRef<void(const MappingUsage&)> visit);

 private:
  // Visits the first mapping that has `flags` and ends above `address`. Returns its end, or the
  // highest address if there is none, or nothing if PROCMAP_QUERY failed.
  std::optional<Address> query_next(Address address, std::uint64_t flags, Visitor visit);
  bool read_lines(Descriptor& file, const char* name, FunctionRef<void(std::string_view)> visit);

  const ThreadList* threads_ = nullptr;
  Descriptor maps_;
  Descriptor smaps_;
};

}  // namespace gcm::os
