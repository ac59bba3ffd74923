// The lock of glibc's list of streams. fork takes it after the fork handlers have run, and threads
// allocate while they hold it, so an allocator has to take it before its own locks.
#pragma once

extern "C" {
void _IO_list_lock();
void _IO_list_unlock();
void _IO_list_resetlock();
}

namespace gcm::os {

// It is recursive.
inline void lock_stream_list() { _IO_list_lock(); }
inline void unlock_stream_list(bool is_child) {
  (is_child ? _IO_list_resetlock : _IO_list_unlock)();
}

}  // namespace gcm::os
