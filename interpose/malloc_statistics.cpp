// glibc's statistics functions. The whole heap is reported as arena 0, with no mapped chunks.

#include <malloc.h>

#include <cerrno>
#include <cstdio>

#include "export.hpp"
#include "heap_usage.hpp"

using namespace gcm::interpose;

namespace {

template <typename Info>
Info get_mallinfo() {
  using Field = decltype(Info::arena);
  const HeapUsage usage = get_heap_usage();
  Info info{};
  info.arena = static_cast<Field>(usage.get_total_bytes());
  info.uordblks = static_cast<Field>(usage.allocated_bytes);
  info.fordblks = static_cast<Field>(usage.get_free_bytes());
  info.keepcost = static_cast<Field>(usage.pooled_bytes);
  return info;
}

void print_xml_totals(std::FILE* stream, const HeapUsage& usage, const char* mapped_chunks) {
  const std::size_t total = usage.get_total_bytes();
  std::fprintf(stream,
               "<total type=\"fast\" count=\"0\" size=\"0\"/>\n"
               "<total type=\"rest\" count=\"0\" size=\"%zu\"/>\n"
               "%s"
               "<system type=\"current\" size=\"%zu\"/>\n"
               "<system type=\"max\" size=\"%zu\"/>\n"
               "<aspace type=\"total\" size=\"%zu\"/>\n"
               "<aspace type=\"mprotect\" size=\"%zu\"/>\n",
               usage.get_free_bytes(), mapped_chunks, total, total, total, total);
}

}  // namespace

extern "C" {

GCM_EXPORT struct mallinfo2 mallinfo2() noexcept { return get_mallinfo<struct mallinfo2>(); }
GCM_EXPORT struct mallinfo mallinfo() noexcept { return get_mallinfo<struct mallinfo>(); }
GCM_EXPORT struct mallinfo __libc_mallinfo() noexcept { return get_mallinfo<struct mallinfo>(); }
GCM_EXPORT struct mallinfo tc_mallinfo() noexcept { return get_mallinfo<struct mallinfo>(); }

GCM_EXPORT void malloc_stats() noexcept {
  const auto text = get_heap_usage().format();
  std::fprintf(stderr,
               "Arena 0:\n%sTotal (incl. mmap):\n%s"
               "max mmap regions =          0\nmax mmap bytes   =          0\n",
               text.data(), text.data());
}
GCM_ALIAS(tc_malloc_stats, malloc_stats);

GCM_EXPORT int malloc_info(int options, std::FILE* stream) noexcept {
  if (options != 0) return EINVAL;  // As glibc does, in spite of its manual.
  const HeapUsage usage = get_heap_usage();
  std::fputs("<malloc version=\"1\">\n<heap nr=\"0\">\n<sizes>\n</sizes>\n", stream);
  print_xml_totals(stream, usage, "");
  std::fputs("</heap>\n", stream);
  print_xml_totals(stream, usage, "<total type=\"mmap\" count=\"0\" size=\"0\"/>\n");
  std::fputs("</malloc>\n", stream);
  return 0;
}

}  // extern "C"
