// The allocation functions, as the stacks of valgrind and LeakSanitizer show them.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace gcm::cli {

struct AllocatorInfo {
  std::string_view name;  // Frame::allocator.
  // Separated by '|': the names of the function's frame, and of one that may be inside it.
  std::string_view outer_names;
  std::string_view inner_names;
  bool is_in_libc;  // Valgrind does not replace it, and shows libc's own frame.
  std::string_view suppression_lines;
};

// In order of AllocationFunction.
inline constexpr auto kAllocators = std::to_array<AllocatorInfo>({
    {"", "strdup|strndup",
     "malloc|calloc|realloc|reallocarray|memalign|posix_memalign|aligned_alloc|valloc|_Znwm|_Znam",
     true, "fun:*"},
    {"malloc", "malloc", "", false, "fun:malloc"},
    {"calloc", "calloc", "", false, "fun:calloc"},
    {"realloc", "realloc|reallocarray", "malloc|realloc", false, "...|fun:realloc*"},
    {"memalign", "memalign|posix_memalign|aligned_alloc|valloc|pvalloc", "memalign", false,
     "...|fun:*align*"},
    {"operator new",
     "_Znwm|_Znam|_ZnwmRKSt9nothrow_t|_ZnamRKSt9nothrow_t|_ZnwmSt11align_val_t|"
     "_ZnamSt11align_val_t|_ZnwmSt11align_val_tRKSt9nothrow_t|_ZnamSt11align_val_tRKSt9nothrow_t|"
     "operator new|operator new[]|operator new(unsigned long)|operator new[](unsigned long)",
     "malloc|memalign|aligned_alloc", false, "...|fun:_Zn?m*"},
    {"strdup", "strdup|__strdup|__GI___strdup", "malloc", true, "fun:malloc|fun:*strdup"},
    {"strndup", "strndup|__strndup|__GI___strndup", "malloc", true, "fun:malloc|fun:*strndup"},
});

// The first entry, which stands for any of them, if `name` is not known.
inline const AllocatorInfo& find_allocator(std::string_view name) {
  const auto* const found = std::ranges::find(kAllocators, name, &AllocatorInfo::name);
  return found != kAllocators.end() ? *found : kAllocators.front();
}

}  // namespace gcm::cli
