// A library opened with RTLD_DEEPBIND, and dlsym on a handle, find libc's malloc before ours, and
// blocks would then cross between two heaps. So the first dlopen redirects libc's symbols.

#include <dlfcn.h>

#include <atomic>

#include "base/mutex.hpp"
#include "export.hpp"
#include "next.hpp"
#include "platform/glibc/dynamic_symbols.hpp"

namespace gcm::interpose {
namespace {

// A library between this one and libc that wraps `name` may not have looked up libc's function yet.
bool has_no_later_wrapper(std::string_view name) {
  const auto* wrapped = std::ranges::find(kWrappedNames, name);
  return wrapped == kWrappedNames.end() ||
         os::is_in_libc(get_next_function(wrapped - kWrappedNames.begin()));
}

[[gnu::noinline]] void redirect_symbols_once() {
  static constinit Mutex lock;
  static constinit std::atomic<bool> is_redirected = false;
  if (is_redirected) return;
  resolve_next_functions();
  const MutexLock locked(lock);
  if (!is_redirected)
    os::redirect_libc_symbols([](std::string_view name) { return has_no_later_wrapper(name); });
  is_redirected = true;
}

}  // namespace
}  // namespace gcm::interpose

// dlopen searches its caller's run path, so it has to see the program's return address.
extern "C" GCM_EXPORT void* dlopen(const char* path, int flags) noexcept {
  gcm::interpose::redirect_symbols_once();
  [[gnu::musttail]] return GCM_NEXT(dlopen)(path, flags);
}
