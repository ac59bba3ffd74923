// libc's functions that pass data or a value to the kernel, which may hold the only pointer to a
// block.

#include <aio.h>
#include <fcntl.h>
#include <mqueue.h>
#include <netdb.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/msg.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <csignal>
#include <ctime>
#include <span>

#include "export.hpp"
#include "next.hpp"
#include "runtime/kernel_calls.hpp"
#include "system_calls.hpp"

using namespace gcm;
using namespace gcm::interpose;

namespace {

int queue_signal(sigval value, ProgramCall call) {
  siginfo_t info{};
  info.si_value = value;
  return static_cast<int>(intercept(SYS_rt_sigqueueinfo, {0, 0, os::as_register(&info)}, call));
}

}  // namespace

extern "C" {

GCM_EXPORT ssize_t write(int file, const void* data, size_t size) {
  return intercept(SYS_write, GCM_NEXT(write), file, data, size);
}
GCM_ALIAS(__write, write);
GCM_EXPORT ssize_t writev(int file, const iovec* parts, int count) {
  return intercept(SYS_writev, GCM_NEXT(writev), file, parts, count);
}
GCM_EXPORT ssize_t send(int socket, const void* data, size_t size, int flags) {
  return intercept(SYS_sendto, GCM_NEXT(send), socket, data, size, flags);
}
GCM_ALIAS(__send, send);
GCM_EXPORT ssize_t sendto(int socket, const void* data, size_t size, int flags, const sockaddr* to,
                          socklen_t length) {
  return intercept(SYS_sendto, GCM_NEXT(sendto), socket, data, size, flags, to, length);
}
GCM_EXPORT ssize_t sendmsg(int socket, const msghdr* message, int flags) {
  return intercept(SYS_sendmsg, GCM_NEXT(sendmsg), socket, message, flags);
}
GCM_EXPORT int sendmmsg(int socket, mmsghdr* messages, unsigned count, int flags) {
  return intercept(SYS_sendmmsg, GCM_NEXT(sendmmsg), socket, messages, count, flags);
}
GCM_EXPORT ssize_t pwritev2(int file, const iovec* parts, int count, off_t offset, int flags) {
  // The kernel takes the offset in two registers.
  return intercept(SYS_pwritev2, {file, os::as_register(parts), count, offset, 0, flags},
                   [&] { return GCM_NEXT(pwritev2)(file, parts, count, offset, flags); });
}
GCM_ALIAS(pwritev64v2, pwritev2);
GCM_EXPORT ssize_t vmsplice(int pipe, const iovec* parts, size_t count, unsigned flags) {
  return intercept(SYS_vmsplice, GCM_NEXT(vmsplice), pipe, parts, count, flags);
}
GCM_EXPORT ssize_t tee(int source, int target, size_t size, unsigned flags) {
  return intercept(SYS_tee, GCM_NEXT(tee), source, target, size, flags);
}
GCM_EXPORT int eventfd_write(int file, eventfd_t value) {
  return intercept(SYS_write, GCM_NEXT(write), file, &value, sizeof value) == sizeof value ? 0 : -1;
}
GCM_EXPORT int mq_send(mqd_t queue, const char* message, size_t size, unsigned priority) {
  return intercept(SYS_mq_timedsend, GCM_NEXT(mq_send), queue, message, size, priority);
}
GCM_EXPORT int mq_timedsend(mqd_t queue, const char* message, size_t size, unsigned priority,
                            const timespec* deadline) {
  return intercept(SYS_mq_timedsend, GCM_NEXT(mq_timedsend), queue, message, size, priority,
                   deadline);
}
GCM_EXPORT int msgsnd(int queue, const void* message, size_t size, int flags) {
  return intercept(SYS_msgsnd, GCM_NEXT(msgsnd), queue, message, size, flags);
}
GCM_EXPORT ssize_t recv(int socket, void* data, size_t size, int flags) {
  return intercept(SYS_recvfrom, GCM_NEXT(recv), socket, data, size, flags);
}
GCM_EXPORT ssize_t recvfrom(int socket, void* data, size_t size, int flags, sockaddr* from,
                            socklen_t* length) {
  return intercept(SYS_recvfrom, GCM_NEXT(recvfrom), socket, data, size, flags, from, length);
}
GCM_EXPORT int epoll_ctl(int poller, int operation, int source, epoll_event* event) noexcept {
  return intercept(SYS_epoll_ctl, GCM_NEXT(epoll_ctl), poller, operation, source, event);
}
GCM_EXPORT int timer_create(clockid_t clock, sigevent* event, timer_t* timer) noexcept {
  return intercept(SYS_timer_create, GCM_NEXT(timer_create), clock, event, timer);
}
GCM_EXPORT int mq_notify(mqd_t queue, const sigevent* event) noexcept {
  return static_cast<int>(
      request_queue_notification(event, [&] { return GCM_NEXT(mq_notify)(queue, event); }));
}
GCM_EXPORT int sigqueue(pid_t process, int number, const sigval value) noexcept {
  return queue_signal(value, [&] { return GCM_NEXT(sigqueue)(process, number, value); });
}
GCM_EXPORT int pthread_sigqueue(pthread_t thread, int number, const sigval value) noexcept {
  return queue_signal(value, [&] { return GCM_NEXT(pthread_sigqueue)(thread, number, value); });
}
// glibc 2.35 lacks it.
GCM_EXPORT int pidfd_send_signal(int process, int number, siginfo_t* info,
                                 unsigned flags) noexcept {
  return static_cast<int>(make_system_call(SYS_pidfd_send_signal, process, number, info, flags));
}

GCM_EXPORT int aio_read(aiocb* request) noexcept {
  before_posix_aio_request(request, false);
  return GCM_NEXT(aio_read)(request);
}
GCM_EXPORT int aio_write(aiocb* request) noexcept {
  before_posix_aio_request(request, true);
  return GCM_NEXT(aio_write)(request);
}
GCM_EXPORT int aio_fsync(int operation, aiocb* request) noexcept {
  before_posix_aio_request(request, false);
  return GCM_NEXT(aio_fsync)(operation, request);
}
GCM_EXPORT int lio_listio(int mode, aiocb* const requests[], int count, sigevent* event) noexcept {
  for (const aiocb* request : std::span(requests, std::max(count, 0)))
    before_posix_aio_request(request, request != nullptr && request->aio_lio_opcode == LIO_WRITE);
  if (mode == LIO_NOWAIT) before_notification_request(event);
  return GCM_NEXT(lio_listio)(mode, requests, count, event);
}
GCM_EXPORT int getaddrinfo_a(int mode, gaicb* requests[], int count, sigevent* event) {
  if (mode == GAI_NOWAIT) before_notification_request(event);
  return GCM_NEXT(getaddrinfo_a)(mode, requests, count, event);
}

// On x86-64, aiocb64 has the layout of aiocb.
GCM_EXPORT int aio_read64(aiocb64* request) noexcept {
  return aio_read(reinterpret_cast<aiocb*>(request));
}
GCM_EXPORT int aio_write64(aiocb64* request) noexcept {
  return aio_write(reinterpret_cast<aiocb*>(request));
}
GCM_EXPORT int aio_fsync64(int operation, aiocb64* request) noexcept {
  return aio_fsync(operation, reinterpret_cast<aiocb*>(request));
}
GCM_EXPORT int lio_listio64(int mode, aiocb64* const requests[], int count,
                            sigevent* event) noexcept {
  return lio_listio(mode, reinterpret_cast<aiocb* const*>(requests), count, event);
}

}  // extern "C"
