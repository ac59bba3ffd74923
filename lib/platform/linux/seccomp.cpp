#include "platform/linux/seccomp.hpp"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>

#include "platform/linux/system_calls.hpp"
#include "platform/linux/userfaultfd.hpp"

namespace gcm::os {
namespace {

constexpr std::array kCollectorCalls = {SYS_clock_gettime,
                                        SYS_clone,
                                        SYS_clone3,
                                        SYS_close,
                                        SYS_exit,
                                        SYS_fcntl,
                                        SYS_fstat,
                                        SYS_futex,
                                        SYS_getdents64,
                                        SYS_getpid,
                                        SYS_getrusage,
                                        SYS_getsockopt,
                                        SYS_gettid,
                                        SYS_ioctl,
                                        SYS_lseek,
                                        SYS_madvise,
                                        SYS_mmap,
                                        SYS_mprotect,
                                        SYS_munmap,
                                        SYS_newfstatat,
                                        SYS_openat,
                                        SYS_prctl,
                                        SYS_pread64,
                                        SYS_prlimit64,
                                        SYS_read,
                                        SYS_readlinkat,
                                        SYS_rseq,
                                        SYS_rt_sigaction,
                                        SYS_rt_sigprocmask,
                                        SYS_rt_sigreturn,
                                        SYS_sched_yield,
                                        SYS_sigaltstack,
                                        SYS_sysinfo,
                                        SYS_tgkill,
                                        SYS_restart_syscall,
                                        SYS_rt_tgsigqueueinfo,
                                        SYS_sched_getaffinity,
                                        SYS_set_robust_list};

using FeatureSet = unsigned;
constexpr FeatureSet get_bit(Feature feature) { return 1U << std::to_underlying(feature); }
constexpr FeatureSet kAllFeatures = get_bit(Feature::kCount) - 1;

// A call that changes nothing, or else opens a descriptor.
struct FeatureCall {
  Feature feature;
  int number;
  std::array<std::uint64_t, 4> arguments{};
  int expected_error = 0;
};
constexpr auto kBadDescriptor = static_cast<std::uint64_t>(-1);
constexpr auto kFeatureCalls = std::to_array<FeatureCall>({
    {Feature::kUserfaultfd, SYS_userfaultfd, {kUserfaultfdFlags}},
    {Feature::kMincore, SYS_mincore},
    {Feature::kProcessVm, SYS_process_vm_readv},
    {Feature::kProcessVm, SYS_process_vm_writev},
    {Feature::kFork, SYS_clone, {CLONE_FILES}},
    {Feature::kFork, SYS_wait4},
    {Feature::kUnixSocket, SYS_socket, {AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC}},
    {Feature::kUnixSocket, SYS_connect, {kBadDescriptor}, EBADF},
    {Feature::kUnixSocket, SYS_setsockopt, {kBadDescriptor, SOL_SOCKET}, EBADF},
    {Feature::kUnixSocket, SYS_sendto, {kBadDescriptor}, EBADF},
    {Feature::kUnixSocket, SYS_shutdown, {kBadDescriptor}, EBADF},
    {Feature::kUnixSocket, SYS_read, {kBadDescriptor}, EBADF},
    {Feature::kUnixSocket, SYS_close, {kBadDescriptor}, EBADF},
    {Feature::kLogging, SYS_newfstatat, {kBadDescriptor}, EFAULT},
    {Feature::kLogging, SYS_poll},
    {Feature::kLogging, SYS_write, {kBadDescriptor}, EBADF},
    {Feature::kLogging, SYS_rt_sigprocmask, {SIG_BLOCK, 0, 0, sizeof(std::uint64_t)}},
});

constinit std::atomic<FeatureSet> allowed_features = kAllFeatures;
// Whether `allowed_features` accounts for a filter, by a probe or by its instructions.
constinit std::atomic<bool> is_filter_known = false;

// Interprets the subset of classic BPF that filters use. Anything else counts as a kill.
std::uint32_t evaluate_filter(std::span<const sock_filter> filter, int number,
                              std::span<const std::uint64_t> arguments = {}) {
  seccomp_data call{.nr = number, .arch = AUDIT_ARCH_X86_64, .instruction_pointer = 0, .args = {}};
  std::ranges::copy(arguments, call.args);
  std::uint32_t value = 0;
  for (std::size_t at = 0; at < filter.size(); ++at) {
    const sock_filter& step = filter[at];
    const auto branch = [&](bool taken) { at += taken ? step.jt : step.jf; };
    switch (step.code) {
      case BPF_LD | BPF_W | BPF_ABS:
        if (step.k > sizeof call - sizeof value) return SECCOMP_RET_KILL_PROCESS;
        std::memcpy(&value, reinterpret_cast<const char*>(&call) + step.k, sizeof value);
        break;
      case BPF_ALU | BPF_AND | BPF_K:
        value &= step.k;
        break;
      case BPF_JMP | BPF_JA:
        at += step.k;
        break;
      case BPF_JMP | BPF_JEQ | BPF_K:
        branch(value == step.k);
        break;
      case BPF_JMP | BPF_JGT | BPF_K:
        branch(value > step.k);
        break;
      case BPF_JMP | BPF_JGE | BPF_K:
        branch(value >= step.k);
        break;
      case BPF_JMP | BPF_JSET | BPF_K:
        branch((value & step.k) != 0);
        break;
      case BPF_RET | BPF_K:
        return step.k;
      default:
        return SECCOMP_RET_KILL_PROCESS;
    }
  }
  return SECCOMP_RET_KILL_PROCESS;
}

bool is_allowed(std::uint32_t result) {
  const std::uint32_t action = result & SECCOMP_RET_ACTION_FULL;
  return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
}

// Exits with the subset of `features` whose calls succeed.
[[noreturn]] void run_probe_child(FeatureSet features) {
  // A denied call must run no SIGSYS handler of the program's, and dump no core.
  constexpr std::uint64_t kAllSignals = ~std::uint64_t{0};
  sys::rt_sigprocmask(SIG_SETMASK, &kAllSignals, nullptr);
  sys::prctl(PR_SET_DUMPABLE, 0);
  for (const FeatureCall& call : kFeatureCalls) {
    if (call.feature == Feature::kFork || (features & get_bit(call.feature)) == 0) continue;
    const auto [first, second, third, fourth] = call.arguments;
    const long result = system_call(call.number, first, second, third, fourth);
    if (result < 0 && result != -EMFILE && result != -call.expected_error)
      features &= ~get_bit(call.feature);
    if (result >= 0 && (call.number == SYS_userfaultfd || call.number == SYS_socket))
      sys::close(static_cast<int>(result));
  }
  sys::exit_group(static_cast<int>(features));
}

// Empty if the filter killed the child. With no exit signal, only __WCLONE or __WALL sees it. It
// does not share the address space, whose dumpable flag is the program's.
std::optional<FeatureSet> probe_features(FeatureSet features) {
  const long child = system_call(SYS_clone, CLONE_FILES);
  if (child == 0) run_probe_child(features);
  if (child < 0) return 0;
  int status = 0;
  long result = 0;
  do {
    result = system_call(SYS_wait4, child, &status, __WCLONE);
  } while (result == -EINTR);
  if (result != child) return 0;
  return WIFEXITED(status) ? std::optional<FeatureSet>(WEXITSTATUS(status)) : std::nullopt;
}

FeatureSet probe_each_feature(FeatureSet features) {
  if (const auto allowed = probe_features(features)) return *allowed;
  FeatureSet allowed = 0;
  for (FeatureSet bit = 1; bit <= features; bit <<= 1) {
    if ((features & bit) != 0) allowed |= probe_features(bit).value_or(0);
  }
  return allowed;
}

}  // namespace

bool is_under_seccomp() { return sys::prctl(PR_GET_SECCOMP) > 0; }

bool allows(Feature feature) { return (allowed_features & get_bit(feature)) != 0; }

void forbid(Feature feature) { allowed_features &= ~get_bit(feature); }

void probe_seccomp_filter() {
  if (is_filter_known || !is_under_seccomp()) return;
  allowed_features &= allows(Feature::kFork) ? probe_each_feature(allowed_features) : 0;
  is_filter_known = true;
}

bool allows(std::span<const sock_filter> filter, Feature feature) {
  return std::ranges::all_of(kFeatureCalls, [&](const FeatureCall& call) {
    return call.feature != feature ||
           is_allowed(evaluate_filter(filter, call.number, call.arguments));
  });
}

bool allows_collecting(std::span<const sock_filter> filter) {
  return std::ranges::all_of(kCollectorCalls, [filter](int number) {
    const std::uint32_t result = evaluate_filter(filter, number);
    // If clone3 fails, glibc uses clone or starts no worker; cycles need none.
    const bool may_fail = number == SYS_clone || number == SYS_clone3;
    return is_allowed(result) ||
           (may_fail && (result & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_ERRNO);
  });
}

void add_seccomp_filter(std::span<const sock_filter> filter) {
  for (const FeatureCall& call : kFeatureCalls) {
    if (!allows(filter, call.feature)) forbid(call.feature);
  }
  is_filter_known = true;
}

}  // namespace gcm::os
