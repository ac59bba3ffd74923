#include "runtime/kernel_calls.hpp"

#include <linux/aio_abi.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <span>

#include "platform/linux/channel.hpp"
#include "platform/linux/process_memory.hpp"
#include "runtime/runtime.hpp"

namespace gcm {
namespace {

using Delivery = KernelRoots::Delivery;

// Null if nothing will be reclaimed, so that a confined process makes no further system call.
Roots* find_roots_to_record() {
  Runtime* runtime = Runtime::find();
  return runtime != nullptr && runtime->collector().reclaims() ? &runtime->collector().roots()
                                                               : nullptr;
}

template <typename T>
std::span<const T> get_argument_array(long address, std::size_t count) {
  return {pointer_to<const T>(address), count};
}

// With `is_lent`, the kernel refers to the pages of `parts` instead of copying them.
void note_sent_parts(KernelRoots& roots, int descriptor, std::span<const iovec> parts,
                     std::size_t sent_bytes, bool is_lent) {
  for (const iovec& part : parts) {
    if (sent_bytes == 0) return;
    const std::size_t size = std::min(sent_bytes, part.iov_len);
    roots.note_message(descriptor, Range::sized(address_of(part.iov_base), size));
    if (is_lent) roots.note_lent_buffer(descriptor, address_of(part.iov_base));
    sent_bytes -= size;
  }
}

void note_sent_message(KernelRoots& roots, int descriptor, const msghdr& message,
                       std::size_t sent_bytes, long flags) {
  note_sent_parts(roots, descriptor, {message.msg_iov, message.msg_iovlen}, sent_bytes,
                  (flags & MSG_ZEROCOPY) != 0);
}

// `address` is that of a sigevent or siginfo_t, or null.
void note_value_at(KernelRoots& roots, long address, std::size_t offset) {
  if (address != 0) roots.note_value(*pointer_to<std::uint64_t>(address + offset));
}

// The arguments are dereferenced only now that the kernel has accepted them.
void note_successful_call(Roots& all_roots, long number, const CallArguments& arguments,
                          long result) {
  KernelRoots& roots = all_roots.kernel_roots;
  const auto descriptor = static_cast<int>(arguments[0]);
  const iovec buffer{pointer_to(arguments[1]), static_cast<std::size_t>(arguments[2])};
  switch (number) {
    case SYS_write:
    case SYS_sendto:
      note_sent_parts(roots, descriptor, {&buffer, 1}, result,
                      number == SYS_sendto && (arguments[3] & MSG_ZEROCOPY) != 0);
      break;
    case SYS_writev:
    case SYS_pwritev2:
    case SYS_vmsplice:
      note_sent_parts(roots, descriptor, get_argument_array<iovec>(arguments[1], arguments[2]),
                      result, number == SYS_vmsplice);
      break;
    case SYS_sendmsg:
      note_sent_message(roots, descriptor, *pointer_to<msghdr>(arguments[1]), result, arguments[2]);
      break;
    case SYS_sendmmsg:
      for (const mmsghdr& message : get_argument_array<mmsghdr>(arguments[1], result))
        note_sent_message(roots, descriptor, message.msg_hdr, message.msg_len, arguments[3]);
      break;
    case SYS_mq_timedsend:
      roots.note_message(descriptor, Range::sized(arguments[1], arguments[2]),
                         Delivery::kUntilQueueIsEmpty);
      break;
    case SYS_msgsnd:  // The message starts with its type.
      roots.note_message(-1, Range::sized(arguments[1], sizeof(long) + arguments[2]));
      break;
    case SYS_add_key:
      roots.note_message(-1, Range::sized(arguments[2], arguments[3]));
      break;

    case SYS_timer_create:
    case SYS_mq_notify:
      note_value_at(roots, arguments[1], offsetof(sigevent, sigev_value));
      break;
    case SYS_rt_sigqueueinfo:
    case SYS_pidfd_send_signal:
      note_value_at(roots, arguments[2], offsetof(siginfo_t, si_value));
      break;
    case SYS_rt_tgsigqueueinfo:
      note_value_at(roots, arguments[3], offsetof(siginfo_t, si_value));
      break;

    case SYS_io_uring_setup:
      all_roots.io_queues.note_ring_setup(static_cast<int>(result),
                                          *pointer_to<io_uring_params>(arguments[1]));
      break;
    case SYS_io_setup:
      all_roots.io_queues.note_context(*pointer_to<aio_context_t>(arguments[1]), true);
      break;
    case SYS_io_destroy:
      all_roots.io_queues.note_context(arguments[0], false);
      break;
    case SYS_io_getevents:
    case SYS_io_pgetevents:
      all_roots.io_queues.note_completed(get_argument_array<io_event>(arguments[3], result));
      break;
    default:
      break;
  }
}

long control_epoll(KernelRoots& roots, const CallArguments& arguments, ProgramCall call) {
  const std::uint64_t start_time = roots.begin_registration();
  const long result = call();
  if (result != 0) return result;
  const bool is_removal = static_cast<int>(arguments[1]) == EPOLL_CTL_DEL;
  roots.note_registration(static_cast<int>(arguments[0]), static_cast<int>(arguments[2]),
                          is_removal ? 0 : pointer_to<epoll_event>(arguments[3])->data.u64,
                          start_time);
  return result;
}

// Requests are recorded first, since another thread may see them complete before `call` returns.
long submit_aio_requests(IoQueues& queues, const CallArguments& arguments, ProgramCall call) {
  if (arguments[1] <= 0) return call();
  const std::span requests = get_argument_array<const iocb*>(arguments[2], arguments[1]);
  queues.before_submit(requests);
  const long result = call();
  queues.note_rejected(requests.subspan(std::max(result, 0L)));
  return result;
}

}  // namespace

long intercept_kernel_root_call(long number, const CallArguments& arguments, ProgramCall call) {
  Roots* roots = find_roots_to_record();
  if (roots == nullptr) return call();
  switch (number) {
    case SYS_epoll_ctl:
      return control_epoll(roots->kernel_roots, arguments, call);
    case SYS_io_submit:
      return submit_aio_requests(roots->io_queues, arguments, call);
    case SYS_io_uring_enter:
      if ((arguments[3] & IORING_ENTER_REGISTERED_RING) == 0)
        roots->io_queues.before_ring_enter(static_cast<int>(arguments[0]));
      break;
    case SYS_splice:
    case SYS_tee:
    case SYS_sendfile:
      roots->kernel_roots.note_forwarding(static_cast<int>(arguments[number == SYS_sendfile]));
      break;
    default:
      break;
  }
  const long result = call();
  if (result >= 0) note_successful_call(*roots, number, arguments, result);
  return result;
}

void before_notification_request(const sigevent* event) {
  Roots* roots = find_roots_to_record();
  // For SIGEV_THREAD glibc keeps the value in memory.
  if (roots != nullptr && event != nullptr && event->sigev_notify == SIGEV_SIGNAL)
    roots->kernel_roots.note_value(address_of(event->sigev_value.sival_ptr));
}

void before_posix_aio_request(const aiocb* request, bool is_write) {
  Roots* roots = find_roots_to_record();
  if (roots == nullptr || request == nullptr) return;
  before_notification_request(&request->aio_sigevent);
  const Range data = Range::sized(address_of(request->aio_buf), request->aio_nbytes);
  if (is_write && os::get_channel_status(request->aio_fildes).returns_data &&
      os::is_range_readable(data)) {
    roots->kernel_roots.note_message(request->aio_fildes, data, Delivery::kNotYetSent);
  }
}

long request_queue_notification(const sigevent* event, ProgramCall call) {
  ThreadCache* const cache = std::exchange(this_thread.fast_path_cache, &empty_thread_cache);
  this_thread.allocates_uncollectable = true;
  const long result = intercept_system_call(SYS_mq_notify, {0, os::as_register(event)}, call);
  this_thread.allocates_uncollectable = false;
  // The call may have created the thread's cache.
  if (cache != &empty_thread_cache) this_thread.fast_path_cache = cache;
  return result;
}

}  // namespace gcm
