#include "platform/linux/userfaultfd.hpp"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>

#include <cstdint>

#include "platform/linux/seccomp.hpp"
#include "platform/linux/system_calls.hpp"

namespace gcm::os {
namespace {

// Debian's kernel headers predate these.
constexpr std::uint64_t kUffdFeatureWpUnpopulated = 1 << 13;
constexpr std::uint64_t kUffdFeatureWpAsync = 1 << 15;

uffdio_range to_uffdio_range(Range range) { return {.start = range.begin, .len = range.size()}; }

}  // namespace

const char* Userfaultfd::open() {
  probe_seccomp_filter();
  if (!allows(Feature::kUserfaultfd)) return "a seccomp filter denies userfaultfd";
  if (!file_.create([] { return system_call(SYS_userfaultfd, kUserfaultfdFlags); }))
    return "userfaultfd is refused";
  uffdio_api api{
      .api = UFFD_API, .features = kUffdFeatureWpAsync | kUffdFeatureWpUnpopulated, .ioctls = 0};
  if (sys::ioctl(file_.number(), UFFDIO_API, &api) != 0) {
    close();
    return "the kernel is older than 6.7";
  }
  return nullptr;
}

bool Userfaultfd::register_range(Range range) const {
  uffdio_register request{
      .range = to_uffdio_range(range), .mode = UFFDIO_REGISTER_MODE_WP, .ioctls = 0};
  return sys::ioctl(file_.number(), UFFDIO_REGISTER, &request) == 0;
}

void Userfaultfd::unregister_range(Range range) const {
  const uffdio_range request = to_uffdio_range(range);
  sys::ioctl(file_.number(), UFFDIO_UNREGISTER, &request);
}

void Userfaultfd::unprotect(Range range) const {
  const uffdio_writeprotect request{.range = to_uffdio_range(range),
                                    .mode = UFFDIO_WRITEPROTECT_MODE_DONTWAKE};
  sys::ioctl(file_.number(), UFFDIO_WRITEPROTECT, &request);
}

}  // namespace gcm::os
