// Replies to `gcmalloc stats` and `gcmalloc report`. Until a request arrives, that takes a signal
// handler and no thread, descriptor or memory.
#pragma once

#include "platform/linux/kernel_sigaction.hpp"

namespace gcm {

void start_request_handler();

// glibc replaces the handler at the first pthread_create. Does nothing unless it was started.
void reinstall_request_handler();

// Tells the command to send no request. Call before a seccomp filter that forbids a reply applies.
void mark_process_confined();

// Ignores requests: one that arrived during exec would kill the new program.
class [[nodiscard]] IgnoreRequestsScope {
 public:
  IgnoreRequestsScope();
  ~IgnoreRequestsScope();
  IgnoreRequestsScope(const IgnoreRequestsScope&) = delete;
  IgnoreRequestsScope& operator=(const IgnoreRequestsScope&) = delete;

 private:
  const bool is_active_;
  os::KernelSigaction previous_action_;
};

}  // namespace gcm
