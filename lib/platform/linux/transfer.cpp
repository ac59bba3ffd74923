#include "platform/linux/transfer.hpp"

#include <fcntl.h>
#include <linux/major.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <termios.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <span>

#include "base/thread_state.hpp"
#include "platform/linux/system_calls.hpp"
#include "platform/x86_64/context.hpp"

namespace gcm::os {
namespace {

// The kernel's MAX_RW_COUNT.
constexpr std::size_t kMaxTransferSize = INT32_MAX & ~(kSystemPageSize - 1);

enum class FileKind : std::uint8_t {
  kOther,
  kRegular,
  kPipeOrTerminal,
  kStream,
  kDatagram,
  kGenerator
};

// kOther if the descriptor does not block.
FileKind get_blocking_file_kind(int descriptor) {
  struct stat status{};
  if (sys::fstat(descriptor, status) != 0) return FileKind::kOther;
  if (S_ISREG(status.st_mode)) return FileKind::kRegular;
  // /dev/zero, /dev/full, /dev/random and /dev/urandom
  if (S_ISCHR(status.st_mode) && major(status.st_rdev) == MEM_MAJOR &&
      std::ranges::contains(std::array{5U, 7U, 8U, 9U}, minor(status.st_rdev)))
    return FileKind::kGenerator;
  if ((sys::fcntl(descriptor, F_GETFL) & O_NONBLOCK) != 0) return FileKind::kOther;
  if (int type = 0; sys::getsockopt(descriptor, SOL_SOCKET, SO_TYPE, type) == 0)
    return type == SOCK_STREAM ? FileKind::kStream : FileKind::kDatagram;
  termios attributes{};
  return S_ISFIFO(status.st_mode) ||
                 (S_ISCHR(status.st_mode) && sys::ioctl(descriptor, TCGETS, &attributes) == 0)
             ? FileKind::kPipeOrTerminal
             : FileKind::kOther;
}

bool has_received_descriptors(msghdr& message) {
  for (cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr;
       header = CMSG_NXTHDR(&message, header)) {
    if (header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) return true;
  }
  return (message.msg_flags & MSG_CTRUNC) != 0;
}

std::span<const iovec> get_parts(const msghdr& message) {
  return {message.msg_iov, message.msg_iovlen};
}

// The rest of one call. The kernel has validated its arguments. Each function takes the result so
// far and returns the final one.
class TransferContinuation {
 public:
  TransferContinuation(const std::array<long, 6>& arguments, std::size_t control_size)
      : arguments_(arguments),
        descriptor_(static_cast<int>(arguments[0])),
        control_size_(control_size) {}

  long run(long number, long result) {
    const iovec buffer{pointer_to(arguments_[1]), static_cast<std::size_t>(arguments_[2])};
    const bool is_vector = number == SYS_readv || number == SYS_preadv || number == SYS_preadv2 ||
                           number == SYS_writev || number == SYS_pwritev2;
    const std::span<const iovec> parts = is_vector
                                             ? std::span(pointer_to<const iovec>(arguments_[1]),
                                                         static_cast<unsigned>(buffer.iov_len))
                                             : std::span(&buffer, 1);
    switch (number) {
      case SYS_pwritev2:
      case SYS_write:
      case SYS_writev:
        return number == SYS_pwritev2 && has_nowait_flag() ? result : send(parts, 0, result);
      case SYS_sendto:
        return send(parts, arguments_[3], result);
      case SYS_sendmsg:
        return send(get_parts(*pointer_to<msghdr>(arguments_[1])), arguments_[2], result);
      case SYS_sendmmsg:
        return send_messages(result);
      case SYS_preadv2:
      case SYS_read:
      case SYS_readv:
      case SYS_pread64:
      case SYS_preadv:
        return number == SYS_preadv2 && has_nowait_flag() ? result : receive(parts, 0, result);
      case SYS_recvfrom:
        return receive(parts, arguments_[3], result);
      case SYS_recvmsg:
        return receive(get_parts(*pointer_to<msghdr>(arguments_[1])), arguments_[2], result,
                       pointer_to<msghdr>(arguments_[1]));
      case SYS_recvmmsg:
        return receive_messages(result);
      case SYS_getrandom: {
        const iovec output{pointer_to(arguments_[0]), static_cast<std::size_t>(arguments_[1])};
        return transfer_parts({&output, 1}, result, kMaxTransferSize, [&](const iovec& part) {
          return make_call(number, part.iov_base, part.iov_len, arguments_[2]);
        });
      }
      case SYS_sendfile:
        return copy_between_files(number, arguments_[0], 3, result);
      case SYS_splice:
      case SYS_copy_file_range:
        return copy_between_files(number, arguments_[2], 4, result);
      default:
        return result;
    }
  }

 private:
  [[nodiscard]] bool has_nowait_flag() const { return (arguments_[5] & RWF_NOWAIT) != 0; }

  // Fails once a handler of the program has run, which would have ended the original call.
  long make_call(long number, auto... values) {
    if (this_thread.transfer_phase != TransferPhase::kContinuation) return -EINTR;
    const std::array<long, 6> arguments{as_register(values)...};
    const unsigned signal_count = this_thread.suspend_signal_count;
    // The original call was a cancellation point.
    int cancel_type = 0;
    // NOLINTNEXTLINE(concurrency-thread-canceltype-asynchronous)
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &cancel_type);
    const long result = gcm_restartable_syscall(number, arguments.data());
    pthread_setcanceltype(cancel_type, nullptr);
    was_suspended_ = this_thread.suspend_signal_count != signal_count;
    return result;
  }

  // Transfers what follows the first `total` bytes of `parts`, up to `limit` bytes in all.
  long transfer_parts(std::span<const iovec> parts, std::size_t total, std::size_t limit,
                      FunctionRef<long(const iovec&)> transfer) {
    std::size_t part_begin = 0;
    for (const iovec& part : parts) {
      const std::size_t part_end = std::min(part_begin + part.iov_len, limit);
      while (total < part_end) {
        const long size =
            transfer({static_cast<char*>(part.iov_base) + (total - part_begin), part_end - total});
        if (size <= 0) return total;
        total += size;
        if (total < part_end && !was_suspended_) return total;
      }
      part_begin += part.iov_len;
    }
    return total;
  }

  long send(std::span<const iovec> parts, long flags, long sent) {
    const FileKind kind = get_blocking_file_kind(descriptor_);
    if ((flags & MSG_DONTWAIT) != 0 ||
        (kind != FileKind::kStream && kind != FileKind::kPipeOrTerminal))
      return sent;
    return transfer_parts(parts, sent, kMaxTransferSize, [&](const iovec& part) {
      // A socket raises no SIGPIPE in a call that has sent data.
      return make_call(kind == FileKind::kStream ? SYS_sendto : SYS_write, descriptor_,
                       part.iov_base, part.iov_len, (flags & ~MSG_FASTOPEN) | MSG_NOSIGNAL);
    });
  }

  long receive(std::span<const iovec> parts, long flags, long received, msghdr* message = nullptr) {
    const FileKind kind = get_blocking_file_kind(descriptor_);
    if (kind == FileKind::kGenerator) {
      return transfer_parts(parts, received, kMaxTransferSize, [&](const iovec& part) {
        return make_call(SYS_read, descriptor_, part.iov_base, part.iov_len);
      });
    }
    if (kind != FileKind::kStream || (flags & (MSG_DONTWAIT | MSG_OOB | MSG_ERRQUEUE)) != 0)
      return received;
    int minimum = kMaxTransferSize;
    if ((flags & MSG_WAITALL) == 0) sys::getsockopt(descriptor_, SOL_SOCKET, SO_RCVLOWAT, minimum);
    if ((flags & MSG_PEEK) != 0)
      return received < minimum ? peek_again(parts, flags, received) : received;
    return transfer_parts(parts, received, minimum, [&](iovec part) -> long {
      if (message == nullptr)
        return make_call(SYS_recvfrom, descriptor_, part.iov_base, part.iov_len,
                         flags | MSG_WAITALL);
      // Descriptors end a call, and a call without the control buffer would discard them.
      if (has_received_descriptors(*message)) return 0;
      msghdr rest = *message;
      rest.msg_name = nullptr;
      rest.msg_iov = &part;
      rest.msg_iovlen = 1;
      rest.msg_controllen = std::max(control_size_, rest.msg_controllen);
      const long size = make_call(SYS_recvmsg, descriptor_, &rest, flags | MSG_WAITALL);
      if (size > 0) message->msg_flags |= rest.msg_flags;
      if (size > 0 && rest.msg_controllen != 0) message->msg_controllen = rest.msg_controllen;
      return size;
    });
  }

  long peek_again(std::span<const iovec> parts, long flags, long received) {
    msghdr message{};
    message.msg_iov = const_cast<iovec*>(parts.data());
    message.msg_iovlen = parts.size();
    while (was_suspended_) {
      const long size = make_call(SYS_recvmsg, descriptor_, &message, flags);
      if (size <= 0) break;
      received = size;
    }
    return received;
  }

  [[nodiscard]] std::span<mmsghdr> get_messages() const {
    return {pointer_to<mmsghdr>(arguments_[1]), std::min<unsigned>(arguments_[2], UIO_MAXIOV)};
  }

  long send_messages(std::size_t count) {
    const long flags = arguments_[3];
    if ((flags & MSG_DONTWAIT) != 0 || get_blocking_file_kind(descriptor_) == FileKind::kOther)
      return count;
    const std::span messages = get_messages();
    while (was_suspended_) {
      mmsghdr& last = messages[count - 1];
      last.msg_len = send(get_parts(last.msg_hdr), flags, last.msg_len);
      std::size_t size = 0;
      for (const iovec& part : get_parts(last.msg_hdr)) size += part.iov_len;
      if (last.msg_len < size || count == messages.size()) break;
      const long more = make_call(SYS_sendmmsg, descriptor_, &messages[count],
                                  messages.size() - count, flags | MSG_NOSIGNAL);
      if (more <= 0) break;
      count += more;
    }
    return count;
  }

  long receive_messages(std::size_t count) {
    constexpr long kRestartSystemCall = -512;  // ERESTARTSYS
    const long flags = arguments_[3];
    const auto* timeout = pointer_to<const timespec>(arguments_[4]);  // The kernel updates it.
    if ((flags & (MSG_DONTWAIT | MSG_WAITFORONE)) != 0 ||
        get_blocking_file_kind(descriptor_) == FileKind::kOther)
      return count;
    const std::span messages = get_messages();
    while (was_suspended_ && count < messages.size() &&
           (timeout == nullptr || timeout->tv_sec != 0 || timeout->tv_nsec != 0)) {
      const auto receive_rest = [&] {
        return make_call(SYS_recvmmsg, descriptor_, &messages[count], messages.size() - count,
                         flags, timeout);
      };
      long more = receive_rest();
      // The kernel has stored the interruption as the socket's pending error.
      if (more == kRestartSystemCall || more == -EINTR) more = receive_rest();
      if (more <= 0) break;
      count += more;
    }
    return count;
  }

  // These calls update their offsets. A copy into a pipe is short without any signal.
  long copy_between_files(long number, int output, std::size_t size_index, std::size_t total) {
    const FileKind kind = get_blocking_file_kind(output);
    if (kind != FileKind::kStream && kind != FileKind::kRegular) return total;
    std::array<long, 6> rest = arguments_;
    if (number == SYS_splice) rest[5] |= SPLICE_F_NONBLOCK;  // An empty input pipe ends the call.
    const std::size_t size = std::min<std::size_t>(arguments_[size_index], kMaxTransferSize);
    while (was_suspended_ && total < size) {
      rest[size_index] = size - total;
      const long more = make_call(number, rest[0], rest[1], rest[2], rest[3], rest[4], rest[5]);
      if (more <= 0) break;
      total += more;
    }
    return total;
  }

  const std::array<long, 6>& arguments_;
  const int descriptor_;
  const std::size_t control_size_;  // Of recvmsg, before the kernel overwrote it.
  bool was_suspended_ = true;       // During the latest call.
};

}  // namespace

long complete_transfer(long number, const std::array<long, 6>& arguments,
                       FunctionRef<long()> call) {
  const bool has_message =
      number == SYS_recvmsg && (arguments[2] & MSG_WAITALL) != 0 && arguments[1] != 0;
  const std::size_t control_size =
      has_message ? pointer_to<msghdr>(arguments[1])->msg_controllen : 0;
  const unsigned signal_count = this_thread.suspend_signal_count;
  this_thread.transfer_phase = TransferPhase::kFirstCall;
  long result = call();
  if (result > 0 && this_thread.suspend_signal_count != signal_count &&
      this_thread.transfer_phase == TransferPhase::kFirstCall) [[unlikely]] {
    this_thread.transfer_phase = TransferPhase::kContinuation;
    result = TransferContinuation(arguments, control_size).run(number, result);
  }
  this_thread.transfer_phase = TransferPhase::kNone;
  return result;
}

}  // namespace gcm::os
