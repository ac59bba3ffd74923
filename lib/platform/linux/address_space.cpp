#include "platform/linux/address_space.hpp"

#include <sys/mman.h>
#include <sys/random.h>

#include <atomic>
#include <cerrno>
#include <cstdint>

#include "platform/linux/log.hpp"
#include "platform/linux/memory_lock.hpp"
#include "platform/linux/owned_ranges.hpp"
#include "platform/linux/seccomp.hpp"
#include "platform/linux/system_calls.hpp"

namespace gcm::os {
namespace {

// Zones lie far below executables, and below mappings unless RLIMIT_STACK is huge.
#ifdef __SANITIZE_THREAD__
// All else is ThreadSanitizer's.
constexpr Address kLowestZone = 0;
constexpr Address kZoneStride = 0x5700'0000'0000;
constexpr unsigned kZoneCount = 2;
#else
constexpr Address kLowestZone = 0x1200'0000'0000;
constexpr Address kZoneStride = kZoneSize;
constexpr unsigned kZoneCount = 6;
#endif

// With this as its fifth byte, an address seldom matches text or small integers.
constexpr Address kUnusualOffset = Address{0xc1} << 32;

// Zones are handed out in turn from a random start, so that those of one process never overlap.
constinit std::atomic<std::uint64_t> next_zone = 0;
constinit std::atomic<Address> private_begin = 0;
constinit std::atomic<std::size_t> private_used = 0;

constinit std::atomic<std::size_t> emergency_size = 0;

// What the heap leaves of RLIMIT_MEMLOCK for the program's own mappings, such as a thread's stack.
constexpr std::size_t kLockHeadroom = 256 * kKiB;

std::uint64_t get_random_bits() {
  std::uint64_t bits = __builtin_ia32_rdtsc();
  system_call(SYS_getrandom, &bits, sizeof bits, GRND_NONBLOCK);
  return bits;
}

Address get_private_begin() {
  if (private_begin == 0) {
    Address unset = 0;
    private_begin.compare_exchange_strong(unset, choose_zone().begin);
  }
  return private_begin;
}

Address get_emergency_begin() { return get_private_begin() + (kZoneSize / 2); }

bool is_exempt_from_lock(Range range, MapOptions options) {
  if (memory_lock != MemoryLock::kLimited || options.is_shared) return false;
  if (!options.holds_program_data) return true;
  if (can_lock_bytes(range.size() + kLockHeadroom)) return false;
  static constinit std::atomic_flag has_warned;
  if (!has_warned.test_and_set())
    log_error("the heap exceeds RLIMIT_MEMLOCK, so mlockall does not lock its further pages");
  return true;
}

long map_anonymous(Range range, int flags) {
  return std::min(sys::mmap(range, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags), 0L);
}

}  // namespace

Range choose_zone() {
  if (next_zone == 0) {
    std::uint64_t unset = 0;
    next_zone.compare_exchange_strong(unset, get_random_bits() >> 1 | 1);
  }
  // The kernel places new mappings downwards from about here.
  const Address mmap_base = address_of(__builtin_thread_pointer());
  for (;;) {
    const std::uint64_t ticket = next_zone++;
    const Address slide = (ticket >> 32) % (32 * kGiB / kHugePageSize) * kHugePageSize;
    const Range zone = Range::sized(
        kLowestZone + (ticket % kZoneCount * kZoneStride) + kUnusualOffset + slide, kZoneSize);
    if (Range{zone.begin, zone.end + (kZoneSize / 2)}.contains(mmap_base)) continue;
    if (private_begin == 0 || !zone.contains(private_begin + (kZoneSize / 2))) return zone;
  }
}

std::expected<void, int> map_at(Range range, MapOptions options) {
  const int flags = MAP_FIXED_NOREPLACE | (options.is_shared ? MAP_SHARED : MAP_PRIVATE);
  const long result =
      is_exempt_from_lock(range, options) ? map_unlocked(range) : map_anonymous(range, flags);
  if (result < 0) return std::unexpected(static_cast<int>(-result));
  add_owned_range(range);
  return {};
}

bool can_map_bytes(std::size_t size) {
  // MCL_FUTURE would populate or refuse the probe.
  if (memory_lock != MemoryLock::kNone) return true;
  const long address = sys::mmap({0, size}, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
  return address >= 0 && sys::munmap(Range::sized(address, size)) == 0;
}

bool unmap(Range range) {
  if (range.empty()) return true;
  if (!remove_owned_range(range)) return false;
  if (sys::munmap(range) == 0) return true;
  add_owned_range(range);
  return false;
}

bool reset_mapping(Range range) { return map_anonymous(range, MAP_FIXED | MAP_PRIVATE) == 0; }

bool discard(Range range) { return sys::madvise(range, MADV_DONTNEED) == 0; }

void prefer_huge_pages(Range range) {
  if (!confined) sys::madvise(range, MADV_HUGEPAGE);
}

void forbid_huge_pages(Range range) {
  if (!confined) sys::madvise(range, MADV_NOHUGEPAGE);
}

void populate(Range range) { sys::madvise(range, MADV_POPULATE_WRITE); }

bool GrowingRegion::grow_to(std::size_t size) {
  const Range added{mapped_.end, mapped_.begin + align_up(size, kSystemPageSize)};
  if (added.empty()) return true;
  if (!map_at(added)) return false;
  mapped_.end = added.end;
  return true;
}

void* map_private(std::size_t size) {
  size = align_up(size, kSystemPageSize);
  // The stride doubles, to step over a foreign mapping of any size in few calls.
  for (std::size_t stride = size;; stride *= 2) {
    const Range range = Range::sized(get_private_begin() + private_used.fetch_add(stride), size);
    if (range.end > get_emergency_begin()) return nullptr;
    auto mapped = map_at(range);
    if (!mapped && mapped.error() != EEXIST) {
      release_emergency_space();
      mapped = map_at(range);
    }
    if (mapped) return pointer_to(range.begin);
    if (mapped.error() != EEXIST) return nullptr;
  }
}

bool reserve_emergency_space(std::size_t size) {
  std::size_t reserved = emergency_size;
  // Under mlockall the reservation would be resident.
  if (reserved >= size || memory_lock != MemoryLock::kNone) return true;
  const Address begin = get_emergency_begin();
  const Range added{begin + reserved, begin + align_up(size, kSystemPageSize)};
  if (const auto mapped = map_at(added); !mapped) return mapped.error() == EEXIST;
  if (!emergency_size.compare_exchange_strong(reserved, added.end - begin)) unmap(added);
  return true;
}

void release_emergency_space() {
  unmap(Range::sized(get_emergency_begin(), emergency_size.exchange(0)));
}

}  // namespace gcm::os
