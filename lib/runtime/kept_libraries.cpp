#include "runtime/kept_libraries.hpp"

#include <link.h>
#include <sys/auxv.h>

#include <utility>

#include "platform/glibc/dynamic_symbols.hpp"

namespace gcm {
namespace {

Range get_extent(const dl_phdr_info& object) {
  Range extent{~Address{0}, 0};
  for (const auto& segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    if (segment.p_type != PT_LOAD) continue;
    const Range loaded = Range::sized(object.dlpi_addr + segment.p_vaddr, segment.p_memsz);
    extent = {std::min(extent.begin, loaded.begin), std::max(extent.end, loaded.end)};
  }
  return extent;
}

}  // namespace

bool KeptLibraries::refresh(FunctionRef<void(Range)> on_kept) {
  // pthread_create calls this too, and must not wait for the lock of dl_iterate_phdr.
  if (!loader_.empty() && !os::may_be_loading_library()) return !overflowed_;
  struct Walk {
    KeptLibraries& self;
    FunctionRef<void(Range)> on_kept;
    bool first = true;
  } walk{*this, on_kept};
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* argument) {
        auto& [self, on_kept, first] = *static_cast<Walk*>(argument);
        const bool is_program = std::exchange(first, false);
        if (is_program && std::exchange(self.loads_seen_, object->dlpi_adds) == object->dlpi_adds)
          return 1;
        const char* path =
            is_program ? pointer_to<const char>(getauxval(AT_EXECFN)) : object->dlpi_name;
        if (path == nullptr) return 0;
        const Range extent = get_extent(*object);
        if (!is_program && std::string_view(path).contains("ld-linux")) self.loader_ = extent;
        const std::size_t count = self.count_;
        if (!self.options_.keeps(path) ||
            std::ranges::contains(std::span(self.ranges_).first(count), extent))
          return 0;
        self.overflowed_ = count == self.ranges_.size();
        if (self.overflowed_) return 1;
        self.ranges_[count] = extent;
        self.count_.store(count + 1, std::memory_order_release);
        on_kept(extent);
        return 0;
      },
      &walk);
  return !overflowed_;
}

bool is_linked_into_executable() {
  const link_map* executable = _r_debug.r_map;
  if (executable == nullptr || executable->l_ld == nullptr) return false;
  if (executable->l_ld == _DYNAMIC) return true;
  const char* strings = nullptr;
  for (const ElfW(Dyn)* entry = executable->l_ld; entry->d_tag != DT_NULL; ++entry) {
    // The dynamic linker relocates the entry unless the section is read-only.
    const Address address = entry->d_un.d_ptr;
    if (entry->d_tag == DT_STRTAB)
      strings = pointer_to<char>(address + (address < executable->l_addr ? executable->l_addr : 0));
  }
  for (const ElfW(Dyn)* entry = executable->l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_NEEDED &&
        std::string_view(strings + entry->d_un.d_val).starts_with("libgcmalloc.so"))
      return true;
  }
  return false;
}

}  // namespace gcm
