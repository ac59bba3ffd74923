#include "platform/linux/thread_list.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "platform/linux/system_calls.hpp"
#include "platform/linux/text.hpp"

namespace gcm::os {
namespace {

constexpr unsigned kIoWorkerFlag = 0x10;      // PF_IO_WORKER
constexpr unsigned kUserWorkerFlag = 0x4000;  // PF_USER_WORKER, since Linux 6.4
// Signals 1 to 31, except SIGKILL and SIGSTOP.
constexpr unsigned kAllBlockableSignals = 0x7ffb'feff;

std::array<char, 64> format_task_path(pid_t entry, const char* name) {
  std::array<char, 64> path{};
  std::snprintf(path.data(), path.size(), "%d/%s", entry, name);
  return path;
}

// A thread has one id in each PID namespace from that of /proc down to its own.
struct NamespaceIds {
  unsigned count = 0;  // Zero if they cannot be read.
  pid_t innermost = 0;
};

NamespaceIds read_namespace_ids(const Descriptor& directory, pid_t entry) {
  NamespaceIds ids;
  const long file = sys::openat(directory.number(), format_task_path(entry, "status").data(),
                                O_RDONLY | O_CLOEXEC);
  if (file < 0) return ids;
  for_each_line(static_cast<int>(file), [&](std::string_view line) {
    Fields fields(line);
    if (fields.until('\t') != "NSpid:") return;
    while (const auto id = fields.number<pid_t>(10, '\t')) ids = {ids.count + 1, id};
  });
  sys::close(static_cast<int>(file));
  return ids;
}

}  // namespace

bool ThreadList::open() {
  if (directory_.is_still_open()) return true;
  std::array<char, 16> self{};
  sys::readlinkat(AT_FDCWD, "/proc/self", std::span(self).first(self.size() - 1));
  leader_entry_ = Fields(self.data()).number<pid_t>();
  if (!directory_.open("/proc/self/task", O_DIRECTORY)) return false;
  is_outer_namespace_ =
      leader_entry_ != process_id() || read_namespace_ids(directory_, leader_entry_).count > 1;
  return true;
}

bool ThreadList::for_each(FunctionRef<void(pid_t)> visit) const {
  return for_each_entry([&](pid_t entry) {
    const pid_t thread =
        is_outer_namespace_ ? read_namespace_ids(directory_, entry).innermost : entry;
    if (thread != 0) visit(thread);
  });
}

std::optional<std::size_t> ThreadList::get_count() const {
  struct stat status{};
  if (sys::fstat(directory_.number(), status) != 0) return std::nullopt;
  return status.st_nlink - 2;
}

TaskState ThreadList::get_state(pid_t thread) const {
  const pid_t entry = find_entry(thread);
  if (entry == 0) {
    return sys::tgkill(process_id(), thread, 0) == -ESRCH ? TaskState::kRunsNoUserCode
                                                          : TaskState::kRunnable;
  }
  std::array<char, 1024> buffer{};
  const long size = read_file(directory_.number(), format_task_path(entry, "stat").data(), buffer);
  if (size == -ENOENT || size == -ESRCH) return TaskState::kRunsNoUserCode;
  // The thread's name, in parentheses, may hold any character.
  const char* name_end = std::strrchr(buffer.data(), ')');
  if (name_end == nullptr) return TaskState::kRunnable;
  Fields fields(name_end + 1);
  const std::string_view state = fields.word();
  for (int skipped = 0; skipped < 5; ++skipped) fields.word();
  const auto flags = fields.number<unsigned>();
  for (int skipped = 0; skipped < 22; ++skipped) fields.word();
  // Older kernels used that bit for something else, so the worker's signal mask is checked too.
  const bool is_user_worker =
      (flags & kUserWorkerFlag) != 0 && fields.number<unsigned>() == kAllBlockableSignals;
  if (state == "Z" || state == "X" || (flags & kIoWorkerFlag) != 0 || is_user_worker)
    return TaskState::kRunsNoUserCode;
  return state == "R" ? TaskState::kRunnable : TaskState::kBlocked;
}

bool ThreadList::open_process_file(Descriptor& file, const char* name) const {
  // The leader's files outlast those of other threads, unless it has already exited.
  const pid_t leader = process_id();
  const bool is_leader_alive =
      thread_id() == leader || get_state(leader) != TaskState::kRunsNoUserCode;
  const pid_t entry = find_entry(is_leader_alive ? leader : thread_id());
  return file.open_in(directory_, format_task_path(entry, name).data());
}

bool ThreadList::for_each_entry(FunctionRef<void(pid_t)> visit) const {
  if (sys::lseek(directory_.number(), 0, SEEK_SET) != 0) return false;
  alignas(dirent64) std::array<char, 8192> records;
  for (;;) {
    const long size = system_call(SYS_getdents64, directory_.number(), &records, sizeof records);
    if (size <= 0) return size == 0;
    for (long offset = 0; offset < size;) {
      const auto* record = reinterpret_cast<const dirent64*>(&records[offset]);
      if (const auto entry = Fields(record->d_name).number<pid_t>()) visit(entry);
      offset += record->d_reclen;
    }
  }
}

pid_t ThreadList::find_entry(pid_t thread) const {
  if (!is_outer_namespace_) return thread;
  if (thread == process_id()) return leader_entry_;
  pid_t found = 0;
  for_each_entry([&](pid_t entry) {
    if (found == 0 && read_namespace_ids(directory_, entry).innermost == thread) found = entry;
  });
  return found;
}

}  // namespace gcm::os
