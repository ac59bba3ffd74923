#include "api/adapter_interface.hpp"

#include <cstring>

#include "api/support.hpp"
#include "base/suspend_deferral.hpp"
#include "references/layout_table.hpp"

namespace gcm::adapter {
namespace {

using api::get_collector;
using api::get_references;

static_assert(MoveResult{static_cast<int>(LinkTable::MoveResult::kDuplicate)} ==
                  MoveResult::kDuplicate &&
              MoveResult{static_cast<int>(LinkTable::MoveResult::kNotFound)} ==
                  MoveResult::kNotFound);

constexpr SiteTag kOrdinaryTag = 1;
static_assert(is_ordinary(kOrdinaryTag));

constexpr BlockKind to_block_kind(Kind kind) {
  constexpr std::array kBlockKinds{BlockKind::kPointerFree, BlockKind::kManaged,
                                   BlockKind::kUncollectable, BlockKind::kTyped,
                                   BlockKind::kPointerFree};
  return kBlockKinds[static_cast<std::size_t>(kind)];
}

// Up to four stores cost less than a call.
[[gnu::always_inline]] inline void* zero_block(void* block, std::size_t size) {
  if (size > 4 * kGranule) return std::memset(block, 0, size);
  auto* bytes = static_cast<char*>(block);
  std::memset(bytes, 0, kGranule);
  std::memset(bytes + size - kGranule, 0, kGranule);
  if (size > 2 * kGranule) std::memset(bytes + kGranule, 0, 2 * kGranule);
  return block;
}

// The adapter's blocks are usable to their last byte, so the site tag needs no room.
constexpr std::size_t to_request_size(std::size_t size) {
  return std::max(size, kSiteTagSize) - kSiteTagSize;
}

[[gnu::always_inline]] inline void* pop_block(CacheBin& bin, Kind kind) {
  // The tag replaces kFreedTag, which would send the next free down the slow path.
  if (kind == Kind::kPointerFree) return bin.pop(kOrdinaryTag);
  return zero_block(bin.pop_untagged(), bin.block_size);
}

[[gnu::always_inline]] inline void* try_allocate_inline(std::size_t size, Kind kind) {
  CacheBin* bin = fast_path::bin_with_block(to_request_size(size), to_block_kind(kind));
  return bin != nullptr ? pop_block(*bin, kind) : nullptr;
}

Block get_block(const void* pointer) {
  return *Runtime::get().heap().page_map().block_at(address_of(pointer));
}

LinkTable& get_links(LinkKind kind) {
  return kind == LinkKind::kShort ? get_references().short_links() : get_references().long_links();
}

}  // namespace

Range start(const Callbacks& callbacks) {
  static constinit CycleCallbacks cycle_callbacks{};
  cycle_callbacks = {.on_cycle_begin = callbacks.on_cycle_begin,
                     .on_cycle_end = callbacks.on_cycle_end,
                     .push_roots = callbacks.push_roots,
                     .trace_block = callbacks.trace_block};
  get_collector().enter_libgc_mode();
  Runtime::get().allocator().refresh_kept_libraries();
  get_references().mark_callbacks().set_callbacks(cycle_callbacks);
  return Runtime::get().heap().page_map().zone();
}

void* try_allocate_pointer_free(std::size_t size) {
  return try_allocate_inline(size, Kind::kPointerFree);
}
void* try_allocate_scanned(std::size_t size) { return try_allocate_inline(size, Kind::kScanned); }
void* try_allocate(std::size_t size, Kind kind) { return try_allocate_inline(size, kind); }

void* allocate(std::size_t size, std::size_t alignment, Kind kind) {
  const bool is_zeroed = kind != Kind::kPointerFree;
  void* pointer =
      Runtime::get().allocator().allocate({.size = to_request_size(size),
                                           .caller = address_of(__builtin_return_address(0)),
                                           .alignment = std::max(alignment, kGranule),
                                           .kind = to_block_kind(kind),
                                           .zeroed = is_zeroed});
  if (pointer == nullptr || !is_zeroed) return pointer;
  if (const Block block = get_block(pointer); !block.entry.is_large())
    store_site_tag(block.range.end, 0);
  return pointer;
}

void free_block(void* pointer) {
  if (fast_path::try_free(pointer) || pointer == nullptr) return;
  // The program's data lies where free() expects a tag. kFreedTag stays, to detect a double free.
  const auto block = find_allocated_block(Runtime::get().heap(), pointer);
  if (block && !block->entry.is_large() && block->range.begin == address_of(pointer) &&
      load_site_tag(block->range.end) != kFreedTag) {
    store_site_tag(block->range.end, kOrdinaryTag);
    if (fast_path::try_free(pointer)) return;
  }
  Runtime::get().allocator().free(pointer);
}

// Nothing but `*list` leads to pointer-free blocks behind the head.
void allocate_list(void* first, std::size_t size, Kind kind, std::size_t total_size, void** list) {
  const SuspendDeferralScope deferred;
  void** last = static_cast<void**>(first);
  if (CacheBin* bin = fast_path::bin_with_block(to_request_size(size), to_block_kind(kind))) {
    for (std::size_t count = std::min(total_size / bin->block_size, bin->blocks().size());
         count > 0; --count)
      last = static_cast<void**>(*last = pop_block(*bin, kind));
  }
  *last = nullptr;
  *list = first;
}

Layout create_layout(const std::uint64_t* bitmap, std::size_t word_count) {
  return LayoutTable::create_layout(bitmap, word_count);
}

Layout create_array_layout(Layout element, std::size_t element_size) {
  return LayoutTable::create_array_layout(element, element_size);
}

void set_layout(void* block, Layout layout) {
  const Range range = get_block(block).range;
  // A sample's header would shift the words.
  if (range.begin == address_of(block))
    *pointer_to<Layout>(LayoutTable::get_layout_address(range)) = layout;
}

void set_tag(void* block, std::uint8_t tag) {
  get_references().mark_callbacks().register_block(block, tag);
}

Range find_block(const void* pointer) {
  return api::find_program_range(pointer,
                                 [](BlockKind kind) { return kind != BlockKind::kScanned; });
}

BlockType get_block_type(const void* pointer) {
  const Block block = get_block(pointer);
  if (block.entry.kind == BlockKind::kTyped) {
    return {.kind = Kind::kTyped,
            .layout = *pointer_to<Layout>(LayoutTable::get_layout_address(block.range))};
  }
  if (block.entry.kind == BlockKind::kUncollectable) return {.kind = Kind::kUncollectable};
  if (holds_pointers(block.entry.kind)) return {.kind = Kind::kScanned};
  const auto tag = get_references().mark_callbacks().find_tag(block);
  return {.kind = tag ? Kind::kTraced : Kind::kPointerFree, .tag = tag.value_or(0)};
}

bool push(Range range) { return get_references().mark_callbacks().push(range); }

void lock() { get_references().lock().lock(); }
void unlock() { get_references().lock().unlock(); }

bool link(LinkKind kind, void** slot, const void* target) {
  return get_links(kind).link(slot, target);
}

bool unlink(LinkKind kind, void** slot) { return get_links(kind).unlink(slot); }

MoveResult move_link(LinkKind kind, void** slot, void** new_slot) {
  return static_cast<MoveResult>(get_links(kind).move(slot, new_slot));
}

bool run_finalizer() {
  const auto [block, finalizer] = get_references().finalizers().take_ready();
  if (block == nullptr) return false;
  finalizer.function(block, finalizer.data);
  os::keep_visible(block);
  os::keep_visible(finalizer.data);
  return true;
}

bool do_incremental_work() {
  return get_collector().scheduler().work_until(os::now() + Runtime::get().options().pause);
}

void set_min_heap_size(std::size_t size) { get_collector().set_min_heap_size(size); }

std::size_t get_allocated_bytes() { return Runtime::get().heap().allocated_bytes(); }

std::size_t get_total_allocated_bytes() {
  const Heap& heap = Runtime::get().heap();
  return heap.net_growth() + heap.freed_bytes();
}

}  // namespace gcm::adapter
