// Detects any access to chosen pages, by the program or by a system call, without a signal.
//
// The pages are replaced by a private mapping of a file that has their contents. Dropping their
// page table entries then loses no data, and the next access shows as a present entry in the
// pagemap.
#pragma once

#include "base/range.hpp"
#include "platform/linux/descriptor.hpp"

namespace gcm::os {

// One thread at a time. Each `pages` is page-aligned.
class AccessMonitor {
 public:
  // Call early, since a process that has changed its user cannot open its pagemap.
  bool open();
  void reopen_after_fork();

  // No other thread may access `pages` meanwhile. False if they cannot be monitored.
  [[nodiscard]] static bool start(Range pages);
  // Forgets earlier accesses. The pages must not have been written since start().
  [[nodiscard]] static bool reset(Range pages);
  // Since start() or reset(). False also if the pagemap cannot be read.
  [[nodiscard]] bool was_accessed(Range pages) const;
  // Makes the pages anonymous memory again, and discards their contents.
  static void stop(Range pages);

 private:
  Descriptor pagemap_;
};

}  // namespace gcm::os
