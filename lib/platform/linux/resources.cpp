#include "platform/linux/resources.hpp"

#include <sched.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <string_view>

#include "base/function_ref.hpp"
#include "base/range.hpp"
#include "platform/linux/text.hpp"

namespace gcm::os {
namespace {

// One directory of the control group hierarchy.
struct Group {
  std::string_view controller;  // Empty in version 2.
  std::string_view path;

  // The n-th number in one of its files; zero if that is missing, "max" or negative.
  [[nodiscard]] std::size_t read_number(const char* file, int index = 0) const {
    std::array<char, 1024> name{};
    std::snprintf(name.data(), name.size(), "/sys/fs/cgroup/%.*s%.*s/%s",
                  static_cast<int>(controller.size()), controller.begin(),
                  static_cast<int>(path.size()), path.begin(), file);
    std::array<char, 64> content{};
    read_file(AT_FDCWD, name.data(), content);
    Fields fields(content.data());
    for (; index > 0; --index) fields.word();
    return fields.number<std::size_t>();
  }
};

// Visits the groups that `controller` applies to: the process's own and their ancestors.
void for_each_group(std::string_view controller, FunctionRef<void(const Group&)> visit) {
  std::array<char, 4096> content{};
  read_file(AT_FDCWD, "/proc/self/cgroup", content);
  for (Fields lines(content.data()); !lines.rest().empty();) {
    Fields line(lines.until('\n'));
    line.until(':');
    Group group{.controller = line.until(':'), .path = line.rest()};
    bool applies = group.controller.empty();
    for (Fields names(group.controller); !names.rest().empty();) {
      applies |= names.until(',') == controller;
    }
    while (applies) {
      visit(group);
      const std::size_t slash = group.path.rfind('/');
      if (slash == std::string_view::npos) break;
      group.path.remove_suffix(group.path.size() - slash);
    }
  }
}

// The least result of `get_bytes` over the groups that have a memory limit.
std::optional<std::size_t> find_min_over_limits(
    FunctionRef<std::size_t(const Group&, std::size_t limit)> get_bytes) {
  constexpr std::size_t kUnlimited = std::size_t{1} << 60;  // Version 1 shows a huge number.
  std::optional<std::size_t> least;
  for_each_group("memory", [&](const Group& group) {
    const std::size_t limit =
        group.read_number(group.controller.empty() ? "memory.max" : "memory.limit_in_bytes");
    if (limit != 0 && limit < kUnlimited)
      least = std::min(least.value_or(kUnlimited), get_bytes(group, limit));
  });
  return least;
}

}  // namespace

unsigned get_available_cpu_count() {
  std::array<cpu_set_t, 8> allowed{};
  system_call(SYS_sched_getaffinity, process_id(), sizeof allowed, &allowed);
  std::size_t cpus = CPU_COUNT_S(sizeof allowed, allowed.data());
  for_each_group("cpu", [&cpus](const Group& group) {
    const bool unified = group.controller.empty();
    const std::size_t quota = group.read_number(unified ? "cpu.max" : "cpu.cfs_quota_us");
    if (quota == 0) return;
    const std::size_t period =
        unified ? group.read_number("cpu.max", 1) : group.read_number("cpu.cfs_period_us");
    if (period != 0) cpus = std::min(cpus, (quota + period - 1) / period);
  });
  return std::max<unsigned>(cpus, 1);
}

std::optional<std::size_t> memory_limit() {
  return find_min_over_limits([](const Group& /*group*/, std::size_t limit) { return limit; });
}

// memory.stat starts with "anon" in version 2, and with "cache" and "rss" in version 1.
std::optional<std::size_t> get_memory_headroom() {
  return find_min_over_limits([](const Group& group, std::size_t limit) {
    return limit -
           std::min(limit, group.read_number("memory.stat", group.controller.empty() ? 1 : 2));
  });
}

std::size_t get_ram_and_swap_bytes() {
  struct sysinfo info{};
  system_call(SYS_sysinfo, &info);
  return (info.totalram + info.totalswap) * info.mem_unit;
}

bool is_address_space_limited() {
  for (const int resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (sys::prlimit(resource, nullptr, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
      return true;
  }
  // Read once, since opening a file briefly takes the lowest descriptor.
  static constinit std::atomic<char> overcommit_mode = '\0';
  if (overcommit_mode == '\0') {
    std::array<char, 2> text{};
    overcommit_mode =
        read_file(AT_FDCWD, "/proc/sys/vm/overcommit_memory", text) == 1 ? text[0] : '0';
  }
  return overcommit_mode == '2';
}

}  // namespace gcm::os
