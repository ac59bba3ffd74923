#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "base/status.hpp"
#include "heap/metadata_allocator.hpp"
#include "platform/linux/process_memory.hpp"

namespace gcm {

// Receives a copy, with room for os::kScanOverrun, and the address that it was taken from.
using CopyVisitor = FunctionRef<void(Range copy, Address origin)>;

// Consecutive copies share this many bytes, so that no pointer, encoded or not, is split.
inline constexpr std::size_t kCopyOverlap = 32;

// The ranges that one pass has to read, as work that several threads can share. The kernel copies
// them, many ranges for each system call, so no read can fault.
class RootRanges {
 public:
  enum class Access : std::uint8_t {
    kMemory,     // Not a device. It is read at any protection.
    kShared,     // Readable, and possibly a device, which is then skipped.
    kMandatory,  // The kernel may refuse to pin it, but every page holds data.
  };

  explicit RootRanges(const os::ProcessMemory& memory) : memory_(memory) {}

  // These three exclude readers.
  void clear();
  void add(Range range, Access access);
  void rewind() { cursor_ = 0; }

  [[nodiscard]] std::size_t total_bytes() const { return total_bytes_; }
  [[nodiscard]] bool has_unread() const { return cursor_ < total_bytes_; }

  // Claims and reads batches until none is left. Any thread with 80 KiB of stack to spare.
  [[nodiscard]] Status read_remaining(CopyVisitor visit);

 private:
  struct Item {
    Range range;
    std::size_t offset;  // The sum of the sizes of the items before it.
    Access access;
  };

  Status read_pieces(std::span<const iovec> pieces, Access access, std::span<std::byte> buffer,
                     CopyVisitor visit) const;
  bool read_slow_path(Range piece, Access access, std::span<std::byte> buffer,
                      CopyVisitor visit) const;

  const os::ProcessMemory& memory_;
  Vector<Item> items_;
  std::size_t total_bytes_ = 0;
  std::atomic<std::size_t> cursor_ = 0;  // The first offset that no reader has claimed.
};

// Reads `range` at any protection in overlapping pieces, and skips pages that hold no data. False
// if a page that may hold data cannot be read.
bool read_in_pieces(const os::ProcessMemory& memory, Range range, std::span<std::byte> buffer,
                    CopyVisitor visit);

}  // namespace gcm
