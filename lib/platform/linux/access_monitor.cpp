#include "platform/linux/access_monitor.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>

#include "platform/linux/log.hpp"
#include "platform/linux/system_calls.hpp"

namespace gcm::os {

bool AccessMonitor::open() {
  return pagemap_.is_still_open() || pagemap_.open("/proc/thread-self/pagemap");
}

void AccessMonitor::reopen_after_fork() {
  pagemap_.close();  // It describes the parent.
  open();
}

// Each mapping has a file of its own: otherwise neighbours could merge, and a fault in one would
// map the pages of the other too.
bool AccessMonitor::start(Range pages) {
  const auto file = static_cast<int>(sys::memfd_create("gcmalloc-monitored", MFD_CLOEXEC));
  if (file < 0) return false;
  const bool is_mapped =
      sys::write(file, pointer_to(pages.begin), pages.size()) == static_cast<long>(pages.size()) &&
      sys::mmap(pages, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, file) >= 0;
  sys::close(file);
  return is_mapped;
}

bool AccessMonitor::reset(Range pages) { return sys::madvise(pages, MADV_DONTNEED) == 0; }

bool AccessMonitor::was_accessed(Range pages) const {
  constexpr unsigned kSwappedAndPresentShift = 62;
  std::array<std::uint64_t, 128> entries;
  for (Address page = pages.begin; page < pages.end; page += entries.size() * kSystemPageSize) {
    const std::span batch(entries.data(),
                          std::min(entries.size(), (pages.end - page) / kSystemPageSize));
    const long size = sys::pread(pagemap_.number(), batch.data(), batch.size_bytes(),
                                 page / kSystemPageSize * sizeof(std::uint64_t));
    if (size != static_cast<long>(batch.size_bytes())) return false;
    const auto is_mapped = [](std::uint64_t entry) {
      return entry >> kSwappedAndPresentShift != 0;
    };
    if (std::ranges::any_of(batch, is_mapped)) return true;
  }
  return false;
}

void AccessMonitor::stop(Range pages) {
  if (sys::mmap(pages, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED) < 0)
    fatal("cannot map the heap pages at %#lx again", pages.begin);
}

}  // namespace gcm::os
