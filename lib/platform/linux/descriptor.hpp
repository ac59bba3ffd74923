#pragma once

#include <sys/resource.h>

#include <atomic>

#include "base/function_ref.hpp"

namespace gcm::os {

// A descriptor of the collector's, kept at a high number so that the program's own stay as they
// would be without us. The program may close or replace it at any time: see is_still_open().
class Descriptor {
 public:
  struct Identity;

  Descriptor() = default;
  ~Descriptor() { close(); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  // Takes the result of a system call that opens something. False if that failed.
  bool adopt(long opened);
  // Like adopt(open_file()), but exceeds the soft RLIMIT_NOFILE if the table is full.
  bool create(FunctionRef<long()> open_file);
  bool open(const char* path, int flags = 0);
  bool open_in(const Descriptor& directory, const char* path);
  void close();

  // The errno of the last failure to open any Descriptor.
  [[nodiscard]] static int get_last_error();

  // Forgets the number if it no longer names the file that was opened.
  [[nodiscard]] bool is_still_open();

  [[nodiscard]] bool is_open() const { return number_ >= 0; }
  [[nodiscard]] int number() const { return number_; }

 private:
  void forget();

  std::atomic<int> number_ = -1;
  Identity* identity_ = nullptr;
};

// Whether this is one of the collector's descriptors, which the program should take for closed.
// Any thread, also in a signal handler.
bool is_collector_descriptor(int number);

// Whether Descriptor::create() can still succeed under `limit` once the table is full.
bool has_descriptor_headroom(const rlimit& limit);

// Grows the kernel's table of descriptors to hold ours. Once a process has threads that takes some
// 20 ms, which should not fall into a cycle.
void grow_descriptor_table();

// An integer option at SOL_SOCKET, or -1 if the descriptor is no socket.
int get_socket_option(int descriptor, int name);

}  // namespace gcm::os
