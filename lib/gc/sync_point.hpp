#pragma once

#include <cstdint>

namespace gcm {

// Points in a cycle where a test can act, to replay a race on demand.
enum class SyncPoint : std::uint8_t {
  kWriteProtected,      // Pages are write-protected; nothing has been scanned since.
  kMarkedConcurrently,  // A concurrent pass has ended.
  kSnapshotTaken,       // The child runs, and so does the program.
  kBeforeQuarantine,    // The program runs, and the unmarked blocks are not yet classified.
  kSweepUnblocked,      // The cycle is over, and nothing has been swept.
};

class CycleObserver {
 public:
  virtual void on_sync_point(SyncPoint point) = 0;

  // False only in the test that shows what the barrier is for.
  [[nodiscard]] virtual bool rescans_dirty_pages() const { return true; }

 protected:
  CycleObserver() = default;
  CycleObserver(const CycleObserver&) = default;
  CycleObserver& operator=(const CycleObserver&) = default;
  ~CycleObserver() = default;
};

}  // namespace gcm
