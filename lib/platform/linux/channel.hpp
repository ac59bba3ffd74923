// Descriptors from which a process can read back what it has written.
#pragma once

#include <sys/types.h>

namespace gcm::os {

struct ChannelStatus {
  ino_t inode = 0;
  bool is_pipe = false;
  bool returns_data = false;  // A pipe, a socket, an eventfd or a pseudoterminal.
};

ChannelStatus get_channel_status(int descriptor);

// True if `descriptor` still has `inode`, and all that was written to it has been read. Only a
// pipe, a Unix socket or a readable POSIX message queue can tell.
bool is_channel_drained(int descriptor, ino_t inode);

}  // namespace gcm::os
