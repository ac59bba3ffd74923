#pragma once

#include <cstdint>

namespace gcm {

class Runtime;

// Holds every Mutex across a fork, so that the child finds each table consistent. It does not wait
// for a cycle in progress: the child discards that. The forking thread's ThreadState links the two
// calls, so they need not be made on the same object.
class ForkCoordinator {
 public:
  enum class Kind : std::uint8_t {
    kWithHandlers,     // fork()
    kWithoutHandlers,  // _Fork, clone and raw system calls. The child cannot start threads.
  };

  ForkCoordinator(Runtime& runtime, Kind kind) : runtime_(runtime), kind_(kind) {}

  void prepare_fork() const;
  // Also after a fork that failed.
  void finish_fork(bool is_child) const;

 private:
  void reset_child() const;

  Runtime& runtime_;
  Kind kind_;
};

}  // namespace gcm
