#include "launch/sanitizer.hpp"

#include <fcntl.h>
#include <gelf.h>

#include <array>
#include <memory>

#include "support/descriptor.hpp"

namespace gcm::cli {
namespace {

struct Sanitizer {
  std::string_view name;
  std::string_view library_prefix;
  std::string_view init_symbol;
};

// Those that include LeakSanitizer come before it.
constexpr auto kSanitizers = std::to_array<Sanitizer>({
    {"AddressSanitizer", "libasan.so", "__asan_init"},
    {"HWAddressSanitizer", "libhwasan.so", "__hwasan_init"},
    {"ThreadSanitizer", "libtsan.so", "__tsan_init"},
    {"MemorySanitizer", "libclang_rt.msan", "__msan_init"},
    {"LeakSanitizer", "liblsan.so", "__lsan_init"},
});

// A weak symbol only tests whether the sanitizer is there.
bool uses_sanitizer(Elf* elf, Elf_Scn* section, const Sanitizer& sanitizer) {
  GElf_Shdr header{};
  if (gelf_getshdr(section, &header) == nullptr) return false;
  const auto get_string = [&](std::size_t offset) {
    const char* text = elf_strptr(elf, header.sh_link, offset);
    return std::string_view(text != nullptr ? text : "");
  };
  if (header.sh_type == SHT_DYNAMIC) {
    Elf_Data* data = elf_getdata(section, nullptr);
    GElf_Dyn entry{};
    for (int index = 0; gelf_getdyn(data, index, &entry) != nullptr; ++index) {
      if (entry.d_tag == DT_NEEDED &&
          get_string(entry.d_un.d_val).starts_with(sanitizer.library_prefix))
        return true;
    }
  } else if (header.sh_type == SHT_DYNSYM || header.sh_type == SHT_SYMTAB) {
    Elf_Data* data = elf_getdata(section, nullptr);
    GElf_Sym symbol{};
    for (int index = header.sh_info; gelf_getsym(data, index, &symbol) != nullptr; ++index) {
      if (GELF_ST_BIND(symbol.st_info) == STB_GLOBAL &&
          get_string(symbol.st_name) == sanitizer.init_symbol)
        return true;
    }
  }
  return false;
}

}  // namespace

std::optional<std::string_view> find_sanitizer(const std::filesystem::path& executable) {
  const Descriptor file(open(executable.c_str(), O_RDONLY | O_CLOEXEC),
                        "read " + executable.native());
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(
      elf_begin(file.number(), ELF_C_READ_MMAP, nullptr), elf_end);
  for (const Sanitizer& sanitizer : kSanitizers) {
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
      if (uses_sanitizer(elf.get(), section, sanitizer)) return sanitizer.name;
    }
  }
  return std::nullopt;
}

}  // namespace gcm::cli
