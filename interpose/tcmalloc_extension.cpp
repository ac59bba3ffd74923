// gperftools' MallocExtension, in C++ and C. tcmalloc initialises itself in its first allocation,
// which never comes, so its own implementation would crash. The tc_* functions are beside their
// counterparts in the other files.

#include <cstddef>
#include <cstdio>
#include <optional>
#include <string_view>

#include "export.hpp"
#include "heap_usage.hpp"

using namespace gcm;
using namespace gcm::interpose;

namespace {

std::optional<std::size_t> get_tcmalloc_property(std::string_view name) {
  const HeapUsage usage = get_heap_usage();
  if (name == "generic.current_allocated_bytes") return usage.allocated_bytes;
  if (name == "generic.heap_size" || name == "generic.total_physical_bytes")
    return usage.get_total_bytes();
  if (name == "tcmalloc.pageheap_free_bytes" || name == "tcmalloc.slack_bytes")
    return usage.pooled_bytes;
  if (name == "tcmalloc.central_cache_free_bytes") return usage.span_bytes - usage.allocated_bytes;
  // Purged pages are not in heap_size, and cached blocks are in central_cache_free_bytes.
  if (name == "tcmalloc.pageheap_unmapped_bytes" || name == "tcmalloc.thread_cache_free_bytes" ||
      name == "tcmalloc.transfer_cache_free_bytes")
    return 0;
  return std::nullopt;
}

}  // namespace

// NOLINTBEGIN(cppcoreguidelines-virtual-class-destructor)

// The virtual functions are in the order of gperftools 2. Those that describe structures which this
// heap lacks report nothing, as gperftools' base class does.
class MallocExtension final {
 public:
  GCM_EXPORT static MallocExtension* instance();

  // The two slots of the virtual destructor. The instance is never destroyed.
  virtual void Destroy() {}
  virtual void DestroyAndDelete() {}

  virtual bool VerifyAllMemory() { return true; }
  virtual bool VerifyNewMemory(const void*) { return true; }
  virtual bool VerifyArrayNewMemory(const void*) { return true; }
  virtual bool VerifyMallocMemory(const void*) { return true; }
  virtual bool MallocMemoryStats(int* block_count, std::size_t* total_bytes, int* histogram) {
    constexpr int kHistogramSize = 64;
    *block_count = 0;
    *total_bytes = 0;
    std::fill_n(histogram, kHistogramSize, 0);
    return true;
  }
  virtual void GetStats(char* buffer, int size) {
    if (size > 0) std::snprintf(buffer, size, "%s", get_heap_usage().format().data());
  }
  virtual void GetHeapSample(void* /*writer*/) {}
  virtual void GetHeapGrowthStacks(void* /*writer*/) {}
  virtual void Ranges(void* /*argument*/, void* /*callback*/) {}
  virtual bool GetNumericProperty(const char* name, std::size_t* value) {
    const auto property = get_tcmalloc_property(name);
    if (property) *value = *property;
    return property.has_value();
  }
  virtual bool SetNumericProperty(const char*, std::size_t) { return false; }
  // The collector flushes the caches of idle threads by itself.
  virtual void MarkThreadIdle() {}
  virtual void MarkThreadBusy() {}
  virtual void* GetSystemAllocator() { return nullptr; }
  virtual void SetSystemAllocator(void*) {}
  virtual void ReleaseToSystem(std::size_t) { ReleaseFreeMemory(); }
  virtual void ReleaseFreeMemory() { Runtime::get().allocator().trim(); }
  virtual void SetMemoryReleaseRate(double) {}
  virtual double GetMemoryReleaseRate() { return -1; }  // Not implemented.
  virtual std::size_t GetEstimatedAllocatedSize(std::size_t size) {
    return usable_size_for({.size = size});
  }
  virtual std::size_t GetAllocatedSize(const void* block) {
    if (block == nullptr) return 0;
    return Runtime::get().allocator().get_usable_size_of(block, "GetAllocatedSize");
  }
  virtual int GetOwnership(const void* block) {
    constexpr int kOwned = 1;
    constexpr int kNotOwned = 2;
    return Runtime::get().heap().page_map().block_at(address_of(block)) ? kOwned : kNotOwned;
  }
  virtual void GetFreeListSizes(void* /*sizes*/) {}
  virtual void** ReadStackTraces(int* /*sample_period*/) { return nullptr; }
  virtual void** ReadHeapGrowthStackTraces() { return nullptr; }
  virtual std::size_t GetThreadCacheSize() { return 0; }
  virtual void MarkThreadTemporarilyIdle() {}
};

namespace {
constinit MallocExtension malloc_extension;
}

MallocExtension* MallocExtension::instance() { return &malloc_extension; }

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GCM_EXTENSION(Result, name, parameters, arguments)                  \
  extern "C" GCM_EXPORT Result MallocExtension_##name parameters noexcept { \
    return static_cast<Result>(malloc_extension.name arguments);            \
  }
// NOLINTEND(bugprone-macro-parentheses)

GCM_EXTENSION(int, VerifyAllMemory, (), ())
GCM_EXTENSION(int, VerifyNewMemory, (const void* block), (block))
GCM_EXTENSION(int, VerifyArrayNewMemory, (const void* block), (block))
GCM_EXTENSION(int, VerifyMallocMemory, (const void* block), (block))
GCM_EXTENSION(int, MallocMemoryStats, (int* block_count, size_t* total_bytes, int* histogram),
              (block_count, total_bytes, histogram))
GCM_EXTENSION(void, GetStats, (char* buffer, int size), (buffer, size))
GCM_EXTENSION(int, GetNumericProperty, (const char* name, size_t* value), (name, value))
GCM_EXTENSION(int, SetNumericProperty, (const char* name, size_t value), (name, value))
GCM_EXTENSION(void, MarkThreadIdle, (), ())
GCM_EXTENSION(void, MarkThreadBusy, (), ())
GCM_EXTENSION(void, MarkThreadTemporarilyIdle, (), ())
GCM_EXTENSION(void, ReleaseToSystem, (size_t bytes), (bytes))
GCM_EXTENSION(void, ReleaseFreeMemory, (), ())
GCM_EXTENSION(void, SetMemoryReleaseRate, (double rate), (rate))
GCM_EXTENSION(double, GetMemoryReleaseRate, (), ())
GCM_EXTENSION(size_t, GetEstimatedAllocatedSize, (size_t size), (size))
GCM_EXTENSION(size_t, GetAllocatedSize, (const void* block), (block))
GCM_EXTENSION(size_t, GetThreadCacheSize, (), ())
GCM_EXTENSION(int, GetOwnership, (const void* block), (block))

// NOLINTEND(cppcoreguidelines-virtual-class-destructor)
