#include "platform/linux/io_rings.hpp"

#include <array>
#include <bit>
#include <cstdio>

#include "platform/linux/system_calls.hpp"
#include "platform/linux/text.hpp"

namespace gcm::os {

std::optional<IoRings> IoRings::recognize(Range mapping) {
  // Before Linux 6.4 each head and tail has a cache line of its own.
  for (const std::size_t index_stride : {4, 64}) {
    const IoRings rings(mapping.begin, index_stride);
    if (std::has_single_bit(rings.sq_entries()) && std::has_single_bit(rings.cq_entries()) &&
        rings.load_field(kSqMask) == rings.sq_entries() - 1 &&
        rings.load_field(kCqMask) == rings.cq_entries() - 1) {
      return rings;
    }
  }
  return std::nullopt;
}

const volatile io_uring_cqe& IoRings::get_cqe(std::size_t slot) const {
  constexpr std::size_t kFieldBytes = 32;
  return pointer_to<io_uring_cqe>(begin_ + align_up((4 * index_stride_) + kFieldBytes, 64))[slot];
}

int find_io_uring_descriptor(std::uint64_t inode, int hint) {
  const auto matches = [inode](int descriptor) {
    struct stat status{};
    // Inode numbers are unique only within a file system; has_armed_polls() rejects an impostor.
    return sys::fstat(descriptor, status) == 0 && status.st_ino == inode && status.st_size == 0 &&
           !S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode);
  };
  if (hint >= 0 && matches(hint)) return hint;
  rlimit limit{};
  sys::prlimit(RLIMIT_NOFILE, nullptr, &limit);
  constexpr rlim_t kMaxSearched = 1 << 16;
  const auto count = static_cast<int>(std::min(limit.rlim_cur, kMaxSearched));
  for (int descriptor = 0; descriptor < count; ++descriptor) {
    if (matches(descriptor)) return descriptor;
  }
  return -1;
}

bool has_armed_polls(const ThreadList& threads, int io_uring_descriptor) {
  std::array<char, 32> name{};
  std::snprintf(name.data(), name.size(), "fdinfo/%d", io_uring_descriptor);
  Descriptor file;
  bool has_list = false;
  bool has_entry = false;
  return !threads.open_process_file(file, name.data()) ||
         !for_each_line(file.number(),
                        [&](std::string_view line) {
                          has_entry |= has_list && line.starts_with("  op=");
                          has_list |= line == "PollList:";
                        }) ||
         !has_list || has_entry;
}

}  // namespace gcm::os
