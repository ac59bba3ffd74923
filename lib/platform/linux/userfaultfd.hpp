#pragma once

#include <fcntl.h>
#include <linux/userfaultfd.h>

#include "base/range.hpp"
#include "platform/linux/descriptor.hpp"

namespace gcm::os {

inline constexpr int kUserfaultfdFlags = O_CLOEXEC | O_NONBLOCK | UFFD_USER_MODE_ONLY;

// The write barrier: userfaultfd in its asynchronous mode, where a write to a write-protected page
// only unprotects it. ProcessMemory protects pages and lists the dirty ones. An unprotected page
// counts as dirty, so losing the descriptor or unprotecting too much costs time and never a block.
//
// open() and close() are for one thread at a time; the rest is for any.
class Userfaultfd {
 public:
  // Null on success, otherwise the reason for the refusal.
  const char* open();
  void close() { file_.close(); }
  [[nodiscard]] bool is_still_open() { return file_.is_still_open(); }

  [[nodiscard]] bool is_open() const { return file_.is_open(); }

  // Lets pages in `range` be write-protected. Fails where the program has its own userfaultfd.
  [[nodiscard]] bool register_range(Range range) const;
  void unregister_range(Range range) const;
  void unprotect(Range range) const;

 private:
  Descriptor file_;
};

}  // namespace gcm::os
