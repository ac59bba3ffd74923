#pragma once

#include <sys/types.h>

#include "base/mutex.hpp"
#include "heap/metadata_allocator.hpp"
#include "platform/linux/clock.hpp"
#include "platform/linux/syscall.hpp"

namespace gcm {

// Which thread spent when on which phase, for `trace=FILE`. Any thread.
class Timeline {
 public:
  struct Event {
    const char* name;
    pid_t thread;
    Instant began;
    Duration length;
  };

  // Later events are dropped, so that a long run stays within 32 MiB.
  static constexpr std::size_t kMaxEvents = 1 << 20;

  explicit Timeline(bool records) : records_(records) {}

  class [[nodiscard]] Phase {
   public:
    Phase(Timeline& timeline, const char* name)
        : timeline_(timeline), name_(name), began_(timeline.records_ ? os::now() : Instant()) {}
    ~Phase() {
      if (timeline_.records_) timeline_.add({name_, os::thread_id(), began_, os::now() - began_});
    }
    Phase(const Phase&) = delete;
    Phase& operator=(const Phase&) = delete;

   private:
    Timeline& timeline_;
    const char* name_;
    Instant began_;
  };

  Vector<Event> take_events() {
    const MutexLock locked(lock_);
    return std::move(events_);
  }

 private:
  void add(const Event& event) {
    const MutexLock locked(lock_);
    if (events_.size() < kMaxEvents) events_.push_back(event);
  }

  const bool records_;
  Mutex lock_;
  Vector<Event> events_;
};

}  // namespace gcm
