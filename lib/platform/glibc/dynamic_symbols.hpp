// The dynamic linker's tables, read directly. Unlike dlsym and dl_iterate_phdr, nothing here takes
// a lock or allocates, so it is safe inside malloc, in a signal handler and after a fork.
#pragma once

#include <link.h>

#include <cstdint>
#include <span>
#include <string_view>

#include "base/function_ref.hpp"
#include "base/range.hpp"

namespace gcm::os {

// The dynamic symbol table of one loaded object.
class DynamicSymbols {
 public:
  // `base` is the load bias. `dynamic` may be null, which gives an empty table.
  DynamicSymbols(Address base, const Elf64_Dyn* dynamic);

  // Empty if no object contains `address`.
  static DynamicSymbols find_by_address(const void* address);
  static DynamicSymbols find_libc();
  static DynamicSymbols find_vdso();

  [[nodiscard]] Address base() const { return base_; }
  [[nodiscard]] const char* get_name(const Elf64_Sym& symbol) const {
    return names_ + symbol.st_name;
  }

  // Includes every definition.
  [[nodiscard]] std::span<Elf64_Sym> get_hashed_symbols() const;
  // A name has one definition for each of its versions.
  void for_each_definition(std::string_view name, FunctionRef<void(Elf64_Sym&)> visit) const;
  // The default version of a function that is no indirect function. Zero if there is none.
  [[nodiscard]] Address find_function(std::string_view name) const;

 private:
  [[nodiscard]] std::span<const std::uint32_t> get_buckets() const;
  [[nodiscard]] bool ends_chain(std::uint32_t index) const;

  Address base_;
  Elf64_Sym* symbols_ = nullptr;
  const char* names_ = nullptr;
  const Elf64_Half* versions_ = nullptr;
  const std::uint32_t* gnu_hash_ = nullptr;
  const std::uint32_t* sysv_hash_ = nullptr;
};

bool is_in_libc(const void* address);

// The default version of the first definition of `name` after this library's, or null. Before glibc
// 2.36, dlsym(RTLD_NEXT) would give the oldest version. No other thread may be in dlclose.
void* find_next_function(std::string_view name);

// Whether the executable, or a library that was loaded before this one, defines `name`.
bool is_symbol_preempted(std::string_view name);

// False only if the dynamic linker is certainly not adding a library.
bool may_be_loading_library();

// Points libc's dynamic symbols at this library's functions of the same names, where
// `should_redirect(name)`. Not thread-safe.
void redirect_libc_symbols(FunctionRef<bool(std::string_view)> should_redirect);

}  // namespace gcm::os
