#include "symbols/snapshot.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "profiler/snapshot_format.hpp"
#include "report/allocators.hpp"
#include "support/error.hpp"
#include "support/strings.hpp"

namespace gcm::cli {
namespace {

// Braced initialisers evaluate from left to right, which is what keeps the fields in order.
class Decoder {
 public:
  Decoder(std::string_view bytes, std::string_view source) : bytes_(bytes), source_(source) {}

  Snapshot decode() && {
    if (take(leaks::kSnapshotMagic.size()) != leaks::kSnapshotMagic) {
      throw Error("{}: not a snapshot from gcmalloc {}", source_, GCMALLOC_VERSION);
    }
    Snapshot snapshot{
        .process = read_process(),
        .root_directory = {},
        .sanitizer = {.suppressions = read_text(),
                      .options = read_text(),
                      .working_directory = read_text(),
                      .is_turned_off = read_word(1) != 0},
        .lost = read_list(&Decoder::read_lost),
        .reachable = read_list(&Decoder::read_reachable),
        .stacks = {std::from_range, read_list(&Decoder::read_stack) | std::views::as_rvalue},
        .modules = read_list(&Decoder::read_module)};
    if (offset_ != bytes_.size()) fail("there is more after its end");
    if (modules_needed_ > snapshot.modules.size()) fail("a module is missing");
    for (const leaks::StackId id : stacks_needed_) {
      if (!snapshot.stacks.contains(id)) fail("a stack is missing");
    }
    return snapshot;
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw Error("{}: bad snapshot at byte {}: {}", source_, offset_, cause);
  }

  std::string_view take(std::size_t size) {
    if (size > bytes_.size() - offset_) fail("it is truncated");
    return bytes_.substr(std::exchange(offset_, offset_ + size), size);
  }

  std::uint64_t read_word(std::uint64_t max = UINT64_MAX) {
    std::uint64_t value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    if (value > max) fail("a number is out of range");
    return value;
  }

  std::string read_text() { return std::string{take(read_word())}; }

  template <typename Item>
  std::vector<Item> read_list(Item (Decoder::*item)()) {
    std::vector<Item> items;
    auto count = read_word();
    items.reserve(std::min(count, (bytes_.size() - offset_) / sizeof count));
    for (; count > 0; --count) items.push_back((this->*item)());
    return items;
  }

  leaks::StackId read_stack_id() {
    return stacks_needed_.emplace_back(static_cast<leaks::StackId>(read_word(UINT32_MAX)));
  }

  AllocationCount read_count() { return {.bytes = read_word(), .blocks = read_word()}; }

  Process read_process() {
    Process process{.pid = static_cast<std::uint32_t>(read_word(UINT32_MAX)), .command = {}};
    std::string_view command = take(read_word());
    if (command.ends_with('\0')) command.remove_suffix(1);
    for (const auto argument : split(command, '\0')) process.command.emplace_back(argument);
    return process;
  }

  Snapshot::Location read_location() {
    constexpr auto kNone = std::to_underlying(leaks::ModuleId::kNone);
    const std::uint64_t word = read_word();
    const std::uint64_t module = word >> leaks::kLocationAddressBits;
    const std::uint64_t address = word - (module << leaks::kLocationAddressBits);
    if (module == kNone) return {.module = {}, .address = address};
    modules_needed_ = std::max(modules_needed_, module + 1);
    return {.module = module, .address = address};
  }

  Snapshot::Held read_held() {
    return {.stack = read_stack_id(), .count = read_count(), .in_cycle = read_word(1) != 0};
  }

  Snapshot::Lost read_lost() {
    return {.stack = read_stack_id(),
            .cycle = read_word(1) != 0,
            .direct = read_count(),
            .holds = read_list(&Decoder::read_held),
            .encoded_count = read_word(),
            .label = read_text()};
  }

  Snapshot::Step read_step() { return {.stack = read_stack_id(), .blocks = read_word()}; }

  Snapshot::Path read_path() {
    return {.kind = static_cast<RootKind>(read_word(std::to_underlying(RootKind::kMapping))),
            .slot = read_location(),
            .thread = read_word(),
            .name = read_text(),
            .steps = read_list(&Decoder::read_step)};
  }

  Snapshot::Reachable read_reachable() {
    return {.stack = read_stack_id(),
            .count = read_count(),
            .path = read_word(1) != 0 ? std::optional{read_path()} : std::nullopt,
            .retained = read_count(),
            .label = read_text()};
  }

  std::pair<leaks::StackId, Snapshot::Stack> read_stack() {
    return {read_stack_id(),
            {.origin = read_word(),
             .function = static_cast<AllocationFunction>(read_word(kAllocators.size() - 1)),
             .returns = read_list(&Decoder::read_location)}};
  }

  Snapshot::LoadedModule read_module() {
    return {.file = {.path = read_text(), .build_id = hexadecimal(read_text())},
            .bias = read_word()};
  }

  std::string_view bytes_;
  std::string_view source_;
  std::size_t offset_ = 0;
  std::uint64_t modules_needed_ = 0;
  std::vector<leaks::StackId> stacks_needed_;
};

}  // namespace

Snapshot parse_snapshot(std::string_view bytes, std::string_view source) {
  return Decoder{bytes, source}.decode();
}

}  // namespace gcm::cli
