#include "profiler/module_list.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>
#include <span>
#include <string_view>

#include "base/check.hpp"
#include "platform/linux/system_calls.hpp"

namespace gcm::leaks {
namespace {

bool is_executable(const link_map& map) { return map.l_prev == nullptr && *map.l_name == '\0'; }

std::span<const Elf64_Phdr> get_segments(const dl_find_object& object) {
  // An executable with gaps is found segment by segment, so its range need not hold its header.
  if (is_executable(*object.dlfo_link_map)) {
    return {pointer_to<const Elf64_Phdr>(getauxval(AT_PHDR)), getauxval(AT_PHNUM)};
  }
  const auto* header = static_cast<const Elf64_Ehdr*>(object.dlfo_map_start);
  if (std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
      header->e_phoff + (header->e_phnum * sizeof(Elf64_Phdr)) > kSystemPageSize) {
    return {};
  }
  return {pointer_to<const Elf64_Phdr>(address_of(header) + header->e_phoff), header->e_phnum};
}

Vector<char> read_build_id(const dl_find_object& object) {
  for (const Elf64_Phdr& segment : get_segments(object)) {
    if (segment.p_type != PT_NOTE) continue;
    const std::size_t alignment = std::max<std::size_t>(segment.p_align, 4);
    Range notes = Range::sized(object.dlfo_link_map->l_addr + segment.p_vaddr, segment.p_memsz);
    while (notes.begin + sizeof(Elf64_Nhdr) <= notes.end) {
      const auto* note = pointer_to<const Elf64_Nhdr>(notes.begin);
      const Range payload =
          Range::sized(align_up(address_of(note + 1) + note->n_namesz, alignment), note->n_descsz);
      if (note->n_type == NT_GNU_BUILD_ID && notes.contains(payload) &&
          note->n_namesz == sizeof "GNU" && std::memcmp(note + 1, "GNU", sizeof "GNU") == 0) {
        return {pointer_to<const char>(payload.begin), pointer_to<const char>(payload.end)};
      }
      notes.begin = align_up(payload.end, alignment);
    }
  }
  return {};
}

// Absolute where possible, since the program may change directory and the reader has its own.
Vector<char> get_module_path(const link_map& map) {
  std::string_view name = map.l_name;
  Vector<char> path(PATH_MAX);
  if (is_executable(map)) {
    // With no interpreter, the dynamic linker was run as a command and /proc names that.
    const bool has_interpreter = getauxval(AT_BASE) != 0;
    const long length = os::sys::readlinkat(AT_FDCWD, "/proc/self/exe", path);
    if (has_interpreter && length > 0) return {path.begin(), path.begin() + length};
    name = program_invocation_name;
  }
  const bool is_relative = name.contains('/') && !name.starts_with('/');
  path.resize(is_relative ? std::max(os::sys::getcwd(path), 0L) : 0);
  if (!path.empty()) path.back() = '/';  // In place of the terminator.
  path.append_range(name);
  return {path.begin(), path.end()};  // Without the spare capacity.
}

}  // namespace

ModuleId ModuleList::identify(Address address) {
  ModuleId module = ModuleId::kNone;
  identify({&address, 1}, {&module, 1});
  return module;
}

void ModuleList::identify(std::span<const Address> addresses, std::span<ModuleId> modules) {
  const MutexLock locked(lock_);
  Range extent;
  ModuleId module = ModuleId::kNone;
  for (std::size_t index = 0; index < addresses.size(); ++index) {
    if (!extent.contains(addresses[index])) module = identify_locked(addresses[index], extent);
    modules[index] = module;
  }
}

Address ModuleList::get_bias(ModuleId module) {
  const MutexLock locked(lock_);
  return module != ModuleId::kNone ? modules_[std::to_underlying(module)].bias : 0;
}

ModuleId ModuleList::identify_locked(Address address, Range& extent) {
  GCM_DCHECK(lock_.is_locked());
  extent = {};
  dl_find_object object{};
  if (_dl_find_object(pointer_to(address), &object) != 0) return ModuleId::kNone;
  extent = {address_of(object.dlfo_map_start), address_of(object.dlfo_map_end)};

  const auto [entry, is_new] = loaded_.try_emplace(object.dlfo_link_map, ModuleId::kNone);
  if (!is_new) return entry->second;

  Module module{.path = get_module_path(*object.dlfo_link_map),
                .build_id = read_build_id(object),
                .bias = object.dlfo_link_map->l_addr};
  const auto known = std::ranges::find(modules_, module);
  entry->second = static_cast<ModuleId>(known - modules_.begin());  // kNone once the ids run out.
  if (known == modules_.end() && entry->second != ModuleId::kNone) {
    modules_.push_back(std::move(module));
  }
  return entry->second;
}

void ModuleList::forget_addresses() {
  const MutexLock locked(lock_);
  loaded_.clear();
}

Vector<Module> ModuleList::copy() {
  const MutexLock locked(lock_);
  return modules_;
}

}  // namespace gcm::leaks
