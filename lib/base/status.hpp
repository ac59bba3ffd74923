// Why a cycle or a report could not see every root, and so reclaimed or reported nothing.
#pragma once

#include <array>
#include <cstdint>
#include <expected>

#include "base/range.hpp"

namespace gcm {

// platform/linux/log.cpp has the message of each.
enum class AbortCode : std::uint8_t {
  kProcUnavailable,
  kThreadListFailed,
  kThreadCountMismatch,
  kTooManyThreads,
  kSuspendSignalRefused,
  kSuspendTimeout,
  kMappingListFailed,
  kPageListFailed,
  kMappingUnreadable,
  kKernelQueueBusy,
  kKernelRootsOverflow,
  kProtectedBlockUnreadable,
  kSnapshotFailed,
  kReclaimingDisabled,
  kReadsUnmonitored,
};

// A field that is zero does not apply.
struct AbortReason {
  AbortCode code{};
  int thread = 0;
  Address address = 0;
  int error_number = 0;

  // A null-terminated message with the values. Defined in platform/linux/log.cpp.
  using Message = std::array<char, 256>;
  [[nodiscard]] Message format() const;

  bool operator==(const AbortReason&) const = default;
};

using Status = std::expected<void, AbortReason>;

inline std::unexpected<AbortReason> make_abort(const AbortReason& reason) {
  return std::unexpected(reason);
}

}  // namespace gcm
