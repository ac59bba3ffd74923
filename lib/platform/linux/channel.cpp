#include "platform/linux/channel.hpp"

#include <linux/major.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include <array>
#include <string_view>

#include "platform/linux/descriptor.hpp"
#include "platform/linux/system_calls.hpp"

namespace gcm::os {
namespace {

bool is_pseudoterminal(const struct stat& status) {
  const unsigned driver = major(status.st_rdev);
  return S_ISCHR(status.st_mode) &&
         (driver == TTYAUX_MAJOR || driver - UNIX98_PTY_SLAVE_MAJOR < UNIX98_PTY_MAJOR_COUNT);
}

bool is_message_queue_empty(int descriptor) {
  constexpr std::string_view kEmpty = "QSIZE:0 ";
  std::array<char, kEmpty.size()> text{};
  sys::pread(descriptor, text.data(), text.size(), 0);
  return std::string_view(text) == kEmpty;
}

}  // namespace

ChannelStatus get_channel_status(int descriptor) {
  struct stat status{};
  if (sys::fstat(descriptor, status) != 0) return {};
  const bool is_anonymous_inode = (status.st_mode & S_IFMT) == 0;
  return {.inode = status.st_ino,
          .is_pipe = S_ISFIFO(status.st_mode),
          .returns_data = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) ||
                          is_anonymous_inode || is_pseudoterminal(status)};
}

bool is_channel_drained(int descriptor, ino_t inode) {
  struct stat status{};
  if (sys::fstat(descriptor, status) != 0 || status.st_ino != inode) return false;
  if (S_ISREG(status.st_mode)) return is_message_queue_empty(descriptor);
  const bool is_pipe = S_ISFIFO(status.st_mode);
  int queued_bytes = 0;
  return (is_pipe || get_socket_option(descriptor, SO_DOMAIN) == AF_UNIX) &&
         sys::ioctl(descriptor, is_pipe ? FIONREAD : SIOCOUTQ, &queued_bytes) == 0 &&
         queued_bytes == 0;
}

}  // namespace gcm::os
