#include "platform/linux/descriptor.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "platform/linux/system_calls.hpp"

namespace gcm::os {
namespace {

// Higher numbers would make the kernel's table, and so each fork, bigger.
constexpr rlim_t kMaxDescriptorLimit = 1024;
constexpr rlim_t kReservedDescriptors = 12;

}  // namespace

// Which file one of our descriptors was opened on.
struct Descriptor::Identity {
  [[nodiscard]] bool is_at(int candidate) const {
    struct stat status{};
    return candidate == number && sys::fstat(candidate, status) == 0 && status.st_dev == device &&
           status.st_ino == inode;
  }

  std::atomic<int> number = 0;  // Zero for an unused entry.
  std::atomic<dev_t> device = 0;
  std::atomic<ino_t> inode = 0;
};

namespace {

constinit std::array<Descriptor::Identity, 2 * kReservedDescriptors> identities;
constinit std::atomic<int> last_open_error = 0;

// Returns a negated errno if no number is free.
long move_to_high_number(int descriptor) {
  rlimit limit{};
  sys::prlimit(RLIMIT_NOFILE, nullptr, &limit);
  const auto lowest =
      static_cast<long>(std::clamp(limit.rlim_cur, 2 * kReservedDescriptors, kMaxDescriptorLimit) -
                        kReservedDescriptors);
  // A nearly full table may have no other free number.
  if (descriptor >= lowest) return descriptor;
  const long moved = sys::fcntl(descriptor, F_DUPFD_CLOEXEC, lowest);
  if (moved == -EMFILE && std::cmp_greater_equal(descriptor, kReservedDescriptors))
    return descriptor;
  sys::close(descriptor);
  return moved;
}

}  // namespace

bool is_collector_descriptor(int number) {
  return std::cmp_greater_equal(number, kReservedDescriptors) &&
         std::ranges::any_of(identities,
                             [number](const auto& identity) { return identity.is_at(number); });
}

bool Descriptor::adopt(long opened) {
  close();
  const auto moved =
      static_cast<int>(opened < 0 ? opened : move_to_high_number(static_cast<int>(opened)));
  if (moved < 0) {
    last_open_error = -moved;
    return false;
  }
  Identity* identity =
      std::ranges::find_if(identities, [](const auto& entry) { return entry.number == 0; });
  struct stat status{};
  if (identity == identities.end() || sys::fstat(moved, status) != 0) {
    sys::close(moved);
    return false;
  }
  identity->device = status.st_dev;
  identity->inode = status.st_ino;
  identity->number = moved;
  identity_ = identity;
  number_ = moved;
  return true;
}

// A descriptor above RLIMIT_NOFILE stays valid once the limit is restored.
bool Descriptor::create(FunctionRef<long()> open_file) {
  long opened = open_file();
  if (rlimit limit{}; opened == -EMFILE && sys::prlimit(RLIMIT_NOFILE, nullptr, &limit) == 0) {
    const rlim_t raised = limit.rlim_cur + kReservedDescriptors;
    const rlimit raised_limit{raised, std::max(raised, limit.rlim_max)};
    if (limit.rlim_cur != 0 && sys::prlimit(RLIMIT_NOFILE, &raised_limit, nullptr) == 0) {
      opened = open_file();
      sys::prlimit(RLIMIT_NOFILE, &limit, nullptr);
    }
  }
  return adopt(opened);
}

bool Descriptor::open(const char* path, int flags) {
  return create([&] { return sys::openat(AT_FDCWD, path, O_RDONLY | O_CLOEXEC | flags); });
}

bool Descriptor::open_in(const Descriptor& directory, const char* path) {
  return create([&] { return sys::openat(directory.number(), path, O_RDONLY | O_CLOEXEC); });
}

int Descriptor::get_last_error() { return last_open_error; }

void Descriptor::close() {
  if (is_still_open()) sys::close(number());
  forget();
}

void Descriptor::forget() {
  if (identity_ != nullptr) std::exchange(identity_, nullptr)->number = 0;
  number_ = -1;
}

bool Descriptor::is_still_open() {
  if (is_open() && !identity_->is_at(number())) forget();
  return is_open();
}

bool has_descriptor_headroom(const rlimit& limit) {
  return limit.rlim_max >= limit.rlim_cur + kReservedDescriptors;
}

void grow_descriptor_table() {
  Descriptor probe;
  probe.adopt(sys::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
}

int get_socket_option(int descriptor, int name) {
  int value = -1;
  sys::getsockopt(descriptor, SOL_SOCKET, name, value);
  return value;
}

}  // namespace gcm::os
