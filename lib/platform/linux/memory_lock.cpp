#include "platform/linux/memory_lock.hpp"

#include <elf.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <cerrno>

#include "platform/linux/system_calls.hpp"

// Defined by the linker.
extern "C" [[gnu::visibility("hidden")]] const Elf64_Ehdr __ehdr_start;
extern "C" [[gnu::visibility("hidden")]] const char _end[];

namespace gcm::os {

Range get_own_library_range() {
  const Address begin = address_of(&__ehdr_start);
  if (begin + __ehdr_start.e_phoff == getauxval(AT_PHDR)) return {};
  return {begin, align_up(address_of(_end), kSystemPageSize)};
}

bool can_lock_bytes(std::size_t size) {
  // An inaccessible mapping is counted but not populated.
  const long address = sys::mmap({0, size}, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS);
  if (address < 0) return address != -EAGAIN;
  sys::munmap(Range::sized(address, size));
  return true;
}

bool is_memory_lock_limited() {
  rlimit limit{};
  return sys::prlimit(RLIMIT_MEMLOCK, nullptr, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
         !can_lock_bytes(limit.rlim_cur + kSystemPageSize);
}

// MCL_FUTURE applies to new mappings only: one that mremap extends keeps its own state.
long map_unlocked(Range range) {
  const Range first_page = Range::sized(range.begin, kSystemPageSize);
  const long address = sys::mmap(first_page, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE);
  if (address < 0) return address;
  unlock_pages(first_page);
  const long extended = system_call(SYS_mremap, range.begin, kSystemPageSize, range.size(), 0);
  if (extended >= 0) return 0;
  sys::munmap(first_page);
  return extended;
}

long lock_pages(Range range, unsigned flags) {
  return system_call(SYS_mlock2, range.begin, range.size(), flags);
}
long unlock_pages(Range range) { return system_call(SYS_munlock, range.begin, range.size()); }
long lock_all_pages(int flags) { return system_call(SYS_mlockall, flags); }
long unlock_all_pages() { return system_call(SYS_munlockall); }

}  // namespace gcm::os
