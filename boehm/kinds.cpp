// Typed allocation, the program's own kinds, and mark procedures.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>

#include "libgc.hpp"

using namespace libgc;
using adapter::Kind;

namespace {

// libgc's description of the pointers in a block. The low two bits are its tag.
using Descriptor = Word;

enum DescriptorTag : std::uint8_t { kLength, kBitmap, kProcedure, kPerObject };
constexpr Descriptor kTagMask = 3;
constexpr unsigned kTagBits = 2;
constexpr unsigned kBitmapBits = 64 - kTagBits;
constexpr unsigned kProcedureIndexBits = 6;
// Subtracted from a negative kPerObject descriptor's offset.
constexpr long kIndirectBias = 0x10;

// The two stack arguments are opaque, and come back as GC_mark_and_push's result.
using MarkProcedure = void* (*)(Word * block, void* stack_top, void* stack_limit, Word environment);

// Index 0 marks a layout from GC_make_descriptor. libgc reserves the first eight.
constinit std::atomic<unsigned> procedure_count = 8;
constinit std::array<MarkProcedure, 1 << kProcedureIndexBits> procedures{};

struct KindInfo {
  adapter::BlockType type;
  Descriptor descriptor = 0;
};

constexpr int kAtomicUncollectableKind = 3;
constinit std::atomic<unsigned> kind_count = kAtomicUncollectableKind + 1;
constinit std::array<KindInfo, 256> kinds{{{.type = {.kind = Kind::kPointerFree}},
                                           {.type = {.kind = Kind::kScanned}},
                                           {.type = {.kind = Kind::kUncollectable}}}};

unsigned get_procedure_index(Descriptor descriptor) {
  return (descriptor >> kTagBits) % procedures.size();
}

bool has_bitmap_bit(Descriptor descriptor, unsigned index) {
  return ((descriptor << index) >> 63) != 0;
}

adapter::BlockType get_block_type(Descriptor descriptor, std::uint8_t kind_index) {
  switch (descriptor & kTagMask) {
    case kLength: {
      const std::size_t word_count = descriptor / sizeof(Word);
      if (word_count == 0) return {.kind = Kind::kPointerFree};
      const std::size_t bitmap_size = (word_count + 63) / 64 * sizeof(Word);
      auto* bitmap = static_cast<Word*>(std::malloc(bitmap_size));
      if (bitmap == nullptr) return {.kind = Kind::kScanned};
      std::memset(bitmap, 0xff, bitmap_size);
      const adapter::Layout layout = adapter::create_layout(bitmap, word_count);
      std::free(bitmap);
      return {.kind = Kind::kTyped, .layout = layout};
    }
    case kBitmap: {
      Word bitmap = 0;
      for (unsigned index = 0; index < kBitmapBits; ++index)
        bitmap |= Word{has_bitmap_bit(descriptor, index)} << index;
      return {.kind = Kind::kTyped, .layout = adapter::create_layout(&bitmap, kBitmapBits)};
    }
    default:
      if ((descriptor & kTagMask) == kProcedure && get_procedure_index(descriptor) == 0)
        return {.kind = Kind::kTyped, .layout = descriptor};
      return {.kind = Kind::kTraced, .tag = kind_index};
  }
}

// Zero for a block whose first word does not point to its type yet.
Descriptor read_per_object_descriptor(Address block, Descriptor descriptor) {
  const auto offset = static_cast<long>(descriptor & ~kTagMask);
  if (offset >= 0) return *pointer_to<Descriptor>(block + offset);
  const Address type = *pointer_to<Address>(block);
  return type != 0 ? *pointer_to<Descriptor>(type - offset - kIndirectBias) : 0;
}

const KindInfo& get_kind(int kind_index) {
  if (static_cast<unsigned>(kind_index) >= kind_count)
    abort_with_error("kind %d was not returned by GC_new_kind", kind_index);
  return kinds[kind_index];
}

}  // namespace

void libgc::trace_block(void* pointer, std::uint8_t kind_index) {
  const Range block = adapter::find_block(pointer);
  Descriptor descriptor = kinds[kind_index].descriptor;
  if ((descriptor & kTagMask) == kPerObject)
    descriptor = read_per_object_descriptor(block.begin, descriptor);
  const DescriptorTag tag{static_cast<std::uint8_t>(descriptor & kTagMask)};
  const MarkProcedure procedure = procedures[get_procedure_index(descriptor)];
  if (tag == kProcedure && procedure != nullptr) {
    std::array<Word, 2> mark_stack{};
    procedure(pointer_to<Word>(block.begin), mark_stack.begin(), mark_stack.end(),
              descriptor >> (kTagBits + kProcedureIndexBits));
  } else if (tag == kBitmap) {
    for (unsigned index = 0; index < kBitmapBits; ++index) {
      const Range word = Range::sized(block.begin + (index * sizeof(Word)), sizeof(Word));
      if (has_bitmap_bit(descriptor, index) && block.contains(word)) push_range(word);
    }
  } else {
    push_range(tag == kLength ? Range::sized(block.begin, std::min(descriptor, block.size()))
                              : block);
  }
}

extern "C" {

LIBGC Descriptor GC_make_descriptor(const Word* bitmap, std::size_t word_count) {
  return adapter::create_layout(bitmap, word_count);
}

LIBGC void* GC_malloc_explicitly_typed(std::size_t size, Descriptor descriptor) {
  return allocate(size, {.kind = Kind::kTyped, .layout = descriptor});
}

LIBGC_ALIAS(GC_malloc_explicitly_typed_ignore_off_page, GC_malloc_explicitly_typed);

LIBGC void* GC_calloc_explicitly_typed(std::size_t count, std::size_t size, Descriptor descriptor) {
  std::size_t total_size = 0;
  if (__builtin_mul_overflow(count, size, &total_size)) total_size = SIZE_MAX;
  return GC_malloc_explicitly_typed(total_size, adapter::create_array_layout(descriptor, size));
}

// The program only passes the result to GC_new_kind. libgc's has an entry for each of 129 sizes.
LIBGC void** GC_new_free_list() { return static_cast<void**>(std::calloc(129, sizeof(void*))); }

LIBGC unsigned GC_new_proc(MarkProcedure procedure) {
  const unsigned index = procedure_count++;
  if (index >= procedures.size())
    abort_with_error("GC_new_proc: more than %zu mark procedures", procedures.size());
  procedures[index] = procedure;
  return index;
}

// With `adds_size`, the descriptor is a length relative to the block's size: all of it is scanned.
LIBGC unsigned GC_new_kind(void** /*free_list*/, Descriptor descriptor, int adds_size,
                           int /*clears_blocks*/) {
  const unsigned index = kind_count++;
  if (index >= kinds.size()) abort_with_error("GC_new_kind: more than %zu kinds", kinds.size());
  kinds[index] = {.type = adds_size != 0 ? adapter::BlockType{} : get_block_type(descriptor, index),
                  .descriptor = descriptor};
  return index;
}

LIBGC_ALIAS(GC_new_free_list_inner, GC_new_free_list);
LIBGC_ALIAS(GC_new_proc_inner, GC_new_proc);
LIBGC_ALIAS(GC_new_kind_inner, GC_new_kind);

LIBGC void* GC_generic_malloc(std::size_t size, int kind_index) {
  return kind_index == kAtomicUncollectableKind ? allocate_pinned_pointer_free(size)
                                                : allocate(size, get_kind(kind_index).type);
}

LIBGC_ALIAS(GC_generic_malloc_ignore_off_page, GC_generic_malloc);
LIBGC_ALIAS(GC_generic_or_special_malloc, GC_generic_malloc);
LIBGC_ALIAS(GC_malloc_kind, GC_generic_malloc);
LIBGC_ALIAS(GC_malloc_kind_global, GC_generic_malloc);

LIBGC void GC_generic_malloc_many(std::size_t size, int kind_index, void** list) {
  const Kind kind = get_kind(kind_index).type.kind;
  if (kind_index != kAtomicUncollectableKind &&
      (kind == Kind::kScanned || kind == Kind::kPointerFree)) {
    allocate_list(size, kind, list);
    return;
  }
  *list = GC_generic_malloc(std::max(size, sizeof(void*)), kind_index);
  if (*list != nullptr) *static_cast<void**>(*list) = nullptr;
}

}  // extern "C"
