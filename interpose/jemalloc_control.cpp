// jemalloc's mallctl. Names that describe the heap or take blocks are served here. The others only
// configure arenas and caches, and go to the program's jemalloc, whose heap stays empty.

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <span>
#include <string_view>

#include "export.hpp"
#include "heap_usage.hpp"
#include "next.hpp"

using namespace gcm;
using namespace gcm::interpose;

extern "C" {
GCM_EXPORT int mallctl(const char* name, void* result, std::size_t* result_size, void* value,
                       std::size_t value_size) noexcept;
GCM_EXPORT int mallctlnametomib(const char* name, std::size_t* mib,
                                std::size_t* mib_length) noexcept;
GCM_EXPORT int mallctlbymib(const std::size_t* mib, std::size_t mib_length, void* result,
                            std::size_t* result_size, void* value, std::size_t value_size) noexcept;
}

namespace {

struct JemallocStatistic {
  std::string_view name;
  std::size_t (*read)(const HeapUsage&);
};

constexpr auto kJemallocStatistics = std::to_array<JemallocStatistic>({
    {"stats.allocated", [](const HeapUsage& usage) { return usage.allocated_bytes; }},
    {"stats.active", [](const HeapUsage& usage) { return usage.span_bytes; }},
    {"stats.resident", [](const HeapUsage& usage) { return usage.get_total_bytes(); }},
    {"stats.mapped", [](const HeapUsage& usage) { return usage.get_total_bytes(); }},
});

// The first component of the MIB of a statistic above, which none of jemalloc's has. The second is
// its index.
constexpr std::size_t kOwnMibRoot = SIZE_MAX;

std::size_t find_statistic(std::string_view name) {
  return std::ranges::find(kJemallocStatistics, name, &JemallocStatistic::name) -
         kJemallocStatistics.begin();
}

// jemalloc would look these blocks up in its own heap, or return blocks from it.
bool exchanges_blocks(std::string_view name) {
  return name == "arenas.lookup" || name.starts_with("experimental.utilization") ||
         name == "experimental.batch_alloc";
}

template <typename Value>
int copy_result(Value current, void* result, const std::size_t* result_size) {
  if (result == nullptr || result_size == nullptr) return 0;
  if (*result_size != sizeof current) return EINVAL;
  *static_cast<Value*>(result) = current;
  return 0;
}

int read_statistic(std::size_t index, void* result, const std::size_t* result_size,
                   const void* value) {
  if (value != nullptr) return EPERM;
  return copy_result(kJemallocStatistics[index].read(get_heap_usage()), result, result_size);
}

// Programs that find mallctl with dlsym assume that these names exist.
int control_without_jemalloc(std::string_view name, void* result, const std::size_t* result_size) {
  if (name == "version") return copy_result("gcmalloc-" GCMALLOC_VERSION, result, result_size);
  // The statistics are always current.
  if (name == "epoch") return copy_result(std::uint64_t{1}, result, result_size);
  return ENOENT;
}

}  // namespace

int mallctl(const char* name, void* result, std::size_t* result_size, void* value,
            std::size_t value_size) noexcept {
  const std::string_view text = name;
  if (const std::size_t index = find_statistic(text); index < kJemallocStatistics.size())
    return read_statistic(index, result, result_size, value);
  if (text.starts_with("arena.") && text.ends_with(".purge")) Runtime::get().allocator().trim();
  const auto next = GCM_NEXT(mallctl);
  if (next == nullptr) return control_without_jemalloc(text, result, result_size);
  return exchanges_blocks(text) ? ENOENT : next(name, result, result_size, value, value_size);
}

int mallctlnametomib(const char* name, std::size_t* mib, std::size_t* mib_length) noexcept {
  if (const std::size_t index = find_statistic(name); index < kJemallocStatistics.size()) {
    if (*mib_length < 2) return ENOENT;
    mib[0] = kOwnMibRoot;
    mib[1] = index;
    *mib_length = 2;
    return 0;
  }
  const auto next = GCM_NEXT(mallctlnametomib);
  return next == nullptr || exchanges_blocks(name) ? ENOENT : next(name, mib, mib_length);
}

int mallctlbymib(const std::size_t* mib, std::size_t mib_length, void* result,
                 std::size_t* result_size, void* value, std::size_t value_size) noexcept {
  if (mib_length == 2 && mib[0] == kOwnMibRoot && mib[1] < kJemallocStatistics.size())
    return read_statistic(mib[1], result, result_size, value);
  const auto next = GCM_NEXT(mallctlbymib);
  return next == nullptr ? ENOENT : next(mib, mib_length, result, result_size, value, value_size);
}

// `options` with a 'J' selects JSON.
extern "C" GCM_EXPORT void malloc_stats_print(void (*write_text)(void* context, const char* text),
                                              void* context, const char* options) noexcept {
  const HeapUsage usage = get_heap_usage();
  const bool is_json = options != nullptr && std::strchr(options, 'J') != nullptr;
  std::array<char, 256> text{};
  std::snprintf(text.data(), text.size(),
                is_json ? R"({"jemalloc":{"stats":{"allocated":%zu,"active":%zu,"resident":%zu}}})"
                        : "___ Begin jemalloc statistics ___\n"
                          "Allocated: %zu, active: %zu, resident: %zu\n"
                          "--- End jemalloc statistics ---\n",
                usage.allocated_bytes, usage.span_bytes, usage.get_total_bytes());
  if (write_text != nullptr) {
    write_text(context, text.data());
  } else {
    std::fputs(text.data(), stderr);
  }
}
