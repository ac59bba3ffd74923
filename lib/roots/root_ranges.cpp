#include "roots/root_ranges.hpp"

#include <algorithm>
#include <array>

#include "platform/linux/seccomp.hpp"
#include "platform/x86_64/word.hpp"

namespace gcm {
namespace {

// Trades system calls against the reader's stack and its first-level cache.
constexpr std::size_t kRootBatchSize = 64 * kKiB;
constexpr std::size_t kMaxPiecesPerCall = 32;

using ReadResult = std::expected<std::size_t, os::ProcessMemory::ReadError>;

bool read_each_piece(Range range, std::span<std::byte> buffer, CopyVisitor visit,
                     FunctionRef<ReadResult(Range)> read) {
  const std::size_t capacity = buffer.size() - os::kScanOverrun;
  for (Address at = range.begin; at < range.end;) {
    const ReadResult size = read(Range::sized(at, capacity).clipped_to(range));
    if (!size && size.error() == os::ProcessMemory::ReadError::kNoAccess) return false;
    if (!size) {
      at = align_down(at, kSystemPageSize) + kSystemPageSize;
      continue;
    }
    visit(Range::sized(address_of(buffer.data()), *size), at);
    at += *size;
    if (*size == capacity && at < range.end) at -= kCopyOverlap;
  }
  return true;
}

bool can_pin_pages() {
  char source = 0;
  char copy = 0;
  const iovec part{&source, 1};
  return os::allows(os::Feature::kProcessVm) &&
         os::ProcessMemory::copy_by_pinning({&part, 1}, &copy) == 1;
}

}  // namespace

void RootRanges::clear() {
  items_.clear();
  total_bytes_ = 0;
  rewind();
}

void RootRanges::add(Range range, Access access) {
  items_.emplace_back(range, total_bytes_, access);
  // A mangled pointer counts at multiples of eight from the start of a copy.
  total_bytes_ += align_up(range.size(), sizeof(Address));
}

Status RootRanges::read_remaining(CopyVisitor visit) {
  alignas(64) std::array<std::byte, kRootBatchSize + kCopyOverlap + os::kScanOverrun> buffer;
  std::array<iovec, kMaxPiecesPerCall> pieces;
  for (std::size_t begin = 0; (begin = cursor_.fetch_add(kRootBatchSize)) < total_bytes_;) {
    const std::size_t end = begin + kRootBatchSize;
    auto item = std::ranges::upper_bound(items_, begin, {}, &Item::offset) - 1;
    const auto is_in_batch = [&] { return item != items_.end() && item->offset < end; };
    while (is_in_batch()) {
      const Access access = item->access;
      std::size_t count = 0;
      for (; is_in_batch() && item->access == access && count < pieces.size(); ++item) {
        const Address base = item->range.begin - item->offset;
        const Range piece{base + std::max(begin, item->offset),
                          std::min(base + end + kCopyOverlap, item->range.end)};
        pieces[count++] = {pointer_to(piece.begin), piece.size()};
      }
      if (Status read = read_pieces({pieces.data(), count}, access, buffer, visit); !read)
        return read;
    }
  }
  return {};
}

Status RootRanges::read_pieces(std::span<const iovec> pieces, Access access,
                               std::span<std::byte> buffer, CopyVisitor visit) const {
  const auto copy = access == Access::kShared ? os::ProcessMemory::copy_by_pinning
                                              : os::ProcessMemory::copy_as_loads;
  while (!pieces.empty()) {
    const std::size_t size = os::allows(os::Feature::kProcessVm) ? copy(pieces, buffer.data()) : 0;
    for (Range copied = Range::sized(address_of(buffer.data()), size); !pieces.empty();) {
      const Range piece = Range::sized(address_of(pieces[0].iov_base), pieces[0].iov_len);
      pieces = pieces.subspan(1);
      if (piece.size() > copied.size()) {
        if (read_slow_path(piece, access, buffer, visit)) break;
        return make_abort({.code = AbortCode::kMappingUnreadable, .address = piece.begin});
      }
      visit(Range::sized(copied.begin, piece.size()), piece.begin);
      copied.begin += piece.size();
    }
  }
  return {};
}

bool RootRanges::read_slow_path(Range piece, Access access, std::span<std::byte> buffer,
                                CopyVisitor visit) const {
  using enum os::ProcessMemory::ReadError;
  const bool pins = access == Access::kShared && can_pin_pages();
  return read_each_piece(piece, buffer, visit, [&](Range source) -> ReadResult {
    if (pins) {
      const iovec part{pointer_to(source.begin), source.size()};
      const std::size_t size = os::ProcessMemory::copy_by_pinning({&part, 1}, buffer.data());
      return size != 0 ? ReadResult(size) : std::unexpected(kNoData);
    }
    const ReadResult size = memory_.read(source, buffer.data());
    return size || access != Access::kMandatory ? size : std::unexpected(kNoAccess);
  });
}

bool read_in_pieces(const os::ProcessMemory& memory, Range range, std::span<std::byte> buffer,
                    CopyVisitor visit) {
  return read_each_piece(range, buffer, visit,
                         [&](Range source) { return memory.read(source, buffer.data()); });
}

}  // namespace gcm
