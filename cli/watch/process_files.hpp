// What /proc says about a process.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <vector>

namespace gcm::cli {

bool is_our_descendant(pid_t process);

// Those of the calling thread.
std::vector<pid_t> list_own_children();

// At any depth.
std::vector<pid_t> list_descendants(pid_t process);

// /proc/PID, or the directory of a live thread once the main thread has exited.
std::filesystem::path find_process_directory(pid_t process);

enum class LibraryState : std::uint8_t {
  kAbsent,
  kLoaded,
  kConfined,  // Loaded, but a request could kill the process.
  kUnknown,   // The mappings are hidden, as after a change of user.
  kExiting,
};
LibraryState get_library_state(const std::filesystem::path& process_directory);

// Whether the process has a handler for the request signal, and no request is pending.
bool can_receive_request(pid_t process);

}  // namespace gcm::cli
