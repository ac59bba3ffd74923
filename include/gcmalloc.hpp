// gcmalloc for C++17 and later: a thin layer over gcmalloc.h. `man 3 gcmalloc` is the reference.
#ifndef GCMALLOC_HPP
#define GCMALLOC_HPP

#include <gcmalloc.h>

#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <exception>
#include <functional>
#include <limits>
#include <memory>
#include <memory_resource>
#include <new>
#include <system_error>
#include <type_traits>
#include <utility>
#include <vector>

namespace gcm {

// Specialise this for a type of your own that holds no pointer.
template <typename T>
inline constexpr bool is_pointer_free = std::is_arithmetic_v<T> || std::is_enum_v<T>;
template <>
inline constexpr bool is_pointer_free<gcm_weak> = true;

// Specialise this as false for a type whose destructor only frees memory. make() then registers no
// finalizer, and the collector reclaims that memory with the object.
template <typename T>
inline constexpr bool needs_finalizer = !std::is_trivially_destructible_v<T>;

namespace detail {

template <typename T>
inline constexpr gcm_kind kind_for =
    is_pointer_free<std::remove_cv_t<T>> ? GCM_POINTER_FREE : GCM_SCANNED;

template <typename Error, typename... Arguments>
[[noreturn]] void fail([[maybe_unused]] Arguments&&... arguments) {
#ifdef __cpp_exceptions
  throw Error(std::forward<Arguments>(arguments)...);
#else
  std::abort();
#endif
}

inline void check(int result, const char* call) {
  if (result != 0) fail<std::system_error>(errno, std::generic_category(), call);
}

inline void* allocate(std::size_t size, std::size_t alignment, gcm_kind kind) {
  void* block = gcm_aligned_malloc(size, alignment, kind);
  if (block == nullptr) fail<std::bad_alloc>();
  return block;
}

template <typename T, typename... Arguments>
T* construct(void* block, Arguments&&... arguments) {
  static_assert(!std::is_array_v<T>, "use a container, or std::array");
  if constexpr (std::is_constructible_v<T, Arguments...>) {
    return ::new (block) T(std::forward<Arguments>(arguments)...);
  } else {
    return ::new (block) T{std::forward<Arguments>(arguments)...};
  }
}

}  // namespace detail

// A T that needs no delete. If needs_finalizer<T>, its destructor runs as its finalizer. If the
// constructor throws, the block is left to the collector.
template <typename T, typename... Arguments>
[[nodiscard]] T* make(Arguments&&... arguments) {
  void* block = detail::allocate(sizeof(T), alignof(T), detail::kind_for<T>);
  T* object = detail::construct<T>(block, std::forward<Arguments>(arguments)...);
  if constexpr (needs_finalizer<std::remove_cv_t<T>>) {
    gcm_set_finalizer(
        block, [](void* pointer, void*) noexcept { std::launder(static_cast<T*>(pointer))->~T(); },
        nullptr);
  }
  return object;
}

// Refers to a T that the collector may move while no pointer or reference to it exists. Copies
// refer to the same T, which may hold handles itself.
template <typename T>
class handle {
 public:
  handle() = default;
  handle(std::nullptr_t) noexcept {}

  template <typename... Arguments>
  [[nodiscard]] static handle make(Arguments&&... arguments) {
    static_assert(std::is_trivially_copyable_v<T>, "it is moved with memcpy");
    static_assert(alignof(T) <= alignof(std::max_align_t));
    handle result;
    result.handle_ = gcm_handle_malloc(sizeof(T), detail::kind_for<T>);
    if (!result) detail::fail<std::bad_alloc>();
    detail::construct<T>(gcm_handle_get(result.handle_), std::forward<Arguments>(arguments)...);
    return result;
  }

  [[nodiscard]] T* get() const noexcept { return static_cast<T*>(gcm_handle_get(handle_)); }
  T* operator->() const noexcept { return get(); }
  T& operator*() const noexcept { return *get(); }
  explicit operator bool() const noexcept { return handle_ != nullptr; }
  friend bool operator==(handle left, handle right) noexcept {
    return left.handle_ == right.handle_;
  }
  friend bool operator!=(handle left, handle right) noexcept { return !(left == right); }

  // Frees the T at once, like delete. No copy may be used afterwards.
  void free() noexcept { gcm_handle_free(std::exchange(handle_, nullptr)); }

 private:
  friend struct std::hash<handle>;

  gcm_handle handle_ = nullptr;
};

// Two references are equal if they were made from the same pointer to the same object. That, their
// order and their hash do not change when the object is collected, so they can be keys.
template <typename T>
class weak {
 public:
  weak() = default;
  weak(T* pointer) noexcept : weak_(gcm_weak_make(pointer)) {}

  // Finding a base class needs the object, so once that is gone the result is empty.
  template <typename Other, typename = std::enable_if_t<std::is_convertible_v<Other*, T*>>>
  weak(const weak<Other>& other) noexcept
      : weak_(std::is_same_v<std::remove_cv_t<Other>, std::remove_cv_t<T>>
                  ? other.weak_
                  : gcm_weak_make(static_cast<T*>(other.get()))) {}

  // An ordinary pointer, which keeps the object alive; null if it is gone.
  [[nodiscard]] T* get() const noexcept { return static_cast<T*>(gcm_weak_get(weak_)); }

  friend bool operator==(weak left, weak right) noexcept {
    return left.get_key() == right.get_key();
  }
  friend bool operator!=(weak left, weak right) noexcept { return !(left == right); }
  friend bool operator<(weak left, weak right) noexcept { return left.get_key() < right.get_key(); }

  // Whether get() is null.
  friend bool operator==(weak left, std::nullptr_t) noexcept { return left.get() == nullptr; }
  friend bool operator!=(weak left, std::nullptr_t) noexcept { return left.get() != nullptr; }
  friend bool operator==(std::nullptr_t, weak right) noexcept { return right.get() == nullptr; }
  friend bool operator!=(std::nullptr_t, weak right) noexcept { return right.get() != nullptr; }

 private:
  template <typename Other>
  friend class weak;
  friend struct std::hash<weak>;

  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> get_key() const noexcept {
    return {weak_.opaque[0], weak_.opaque[1]};
  }

  gcm_weak weak_{};
};

template <typename T>
inline constexpr bool is_pointer_free<weak<T>> = true;

// Keeps a block alive, even if this object is where the collector does not look.
class [[nodiscard]] pin {
 public:
  pin() = default;
  explicit pin(const void* block) : block_(block) { detail::check(gcm_pin(block), "gcm_pin"); }
  pin(pin&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}
  pin& operator=(pin other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  ~pin() {
    if (block_ != nullptr) gcm_unpin(block_);
  }

 private:
  const void* block_ = nullptr;
};

class [[nodiscard]] no_collection {
 public:
  no_collection() noexcept { gcm_hold_off(); }
  no_collection(const no_collection&) = delete;
  no_collection& operator=(const no_collection&) = delete;
  ~no_collection() { gcm_allow(); }
};

template <typename T>
struct allocator {
  using value_type = T;

  allocator() = default;
  template <typename Other>
  constexpr allocator(const allocator<Other>& /*other*/) noexcept {}

  // NOLINTBEGIN(bugprone-sizeof-expression): T may well be a pointer.
  [[nodiscard]] T* allocate(std::size_t count) {
    if (count > std::numeric_limits<std::ptrdiff_t>::max() / sizeof(T))
      detail::fail<std::bad_array_new_length>();
    return static_cast<T*>(detail::allocate(count * sizeof(T), alignof(T), detail::kind_for<T>));
  }
  // NOLINTEND(bugprone-sizeof-expression)
  void deallocate(T* block, std::size_t /*count*/) noexcept { std::free(block); }

  template <typename Other>
  constexpr bool operator==(const allocator<Other>& /*other*/) const noexcept {
    return true;
  }
  template <typename Other>
  constexpr bool operator!=(const allocator<Other>& /*other*/) const noexcept {
    return false;
  }
};

namespace detail {

template <gcm_kind Kind>
class resource final : public std::pmr::memory_resource {
  void* do_allocate(std::size_t size, std::size_t alignment) override {
    // A container also allocates nodes and tables, whose alignment shows that they may hold
    // pointers.
    return detail::allocate(size, alignment, alignment < alignof(void*) ? Kind : GCM_SCANNED);
  }
  void do_deallocate(void* block, std::size_t /*size*/, std::size_t /*alignment*/) override {
    std::free(block);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }
};

}  // namespace detail

// For any container of T. If is_pointer_free<T>, blocks with less alignment than a pointer's are
// pointer-free. It is never destroyed.
template <typename T = void*>
[[nodiscard]] std::pmr::memory_resource* resource() {
  static auto* const instance = new detail::resource<detail::kind_for<T>>;
  return instance;
}

// Returns whether it ran out of time rather than work.
inline bool idle(std::chrono::steady_clock::time_point deadline) noexcept {
  const auto time = std::chrono::nanoseconds(deadline.time_since_epoch()).count();
  const timespec until{time / std::nano::den, time % std::nano::den};
  return gcm_idle(&until) != 0;
}

struct leak_report : gcm_leaks {
  std::vector<gcm_leak_site> sites;  // The largest 256, largest first.
};

// What `body()` leaked. An exception from it is rethrown.
template <typename Body>
[[nodiscard]] leak_report check_leaks(Body&& body) {
  std::exception_ptr thrown;
  auto guarded = [&] {
#ifdef __cpp_exceptions
    try {
      body();
    } catch (...) {
      thrown = std::current_exception();
    }
#else
    body();
#endif
  };
  std::size_t site_count = 256;
  leak_report leaks{{}, std::vector<gcm_leak_site>(site_count)};
  const auto call = [](void* data) { (*static_cast<decltype(guarded)*>(data))(); };
  const int result = gcm_check_leak_sites(call, &guarded, &leaks, leaks.sites.data(), &site_count);
  leaks.sites.resize(site_count);
  if (thrown) std::rethrow_exception(thrown);
  detail::check(result, "gcm_check_leaks");
  return leaks;
}

}  // namespace gcm

// NOLINTBEGIN(bugprone-std-namespace-modification): these are for program-defined types.

// Of the handle, which stays in place when the T moves.
template <typename T>
struct std::hash<gcm::handle<T>> {
  std::size_t operator()(gcm::handle<T> handle) const noexcept {
    return std::hash<gcm_handle>()(handle.handle_);
  }
};

template <typename T>
struct std::hash<gcm::weak<T>> {
  std::size_t operator()(gcm::weak<T> weak) const noexcept {
    return std::hash<std::uint64_t>()(weak.get_key().first);
  }
};

// NOLINTEND(bugprone-std-namespace-modification)

#endif  // GCMALLOC_HPP
