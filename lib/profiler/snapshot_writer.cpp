#include "profiler/snapshot_writer.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "platform/linux/syscall.hpp"
#include "profiler/heap_graph.hpp"
#include "profiler/snapshot_format.hpp"

namespace gcm::leaks {
namespace {

class Encoder {
 public:
  explicit Encoder(StackTable& stacks) : stacks_(stacks) {}

  Vector<char> encode(const LeakReport& report, std::string_view command,
                      const SanitizerState& sanitizer) && {
    bytes_.append_range(kSnapshotMagic);
    put_word(os::process_id());
    put_text(command);
    put_text(sanitizer.suppressions);
    put_text(sanitizer.options);
    put_text(sanitizer.working_directory);
    put_word(sanitizer.is_turned_off.load());
    put_list(report.lost);
    put_list(report.reachable);
    put_used_stacks();
    put_modules();  // Last, since naming a root may add one.
    return std::move(bytes_);
  }

 private:
  void put_word(auto value) {
    bytes_.append_range(std::bit_cast<std::array<char, 8>>(static_cast<std::uint64_t>(value)));
  }

  void put_location(ModuleId module, Address address) {
    put_word((std::uint64_t{std::to_underlying(module)} << kLocationAddressBits) |
             (address % (Address{1} << kLocationAddressBits)));
  }

  void put_text(std::span<const char> text) {
    put_word(text.size());
    bytes_.append_range(text);
  }

  void put_list(const auto& items) {
    put_word(items.size());
    for (const auto& item : items) put(item);
  }

  void put(StackId stack) {
    put_word(stack);
    get_or_add(is_stack_used_, stack) = 1;
  }

  void put(const AllocationCount& count) {
    put_word(count.bytes);
    put_word(count.blocks);
  }

  void put(const IndirectGroup& held) {
    put(held.stack);
    put(held.count);
    put_word(held.in_cycle);
  }

  void put(const LostGroup& group) {
    put(group.stack);
    put_word(group.cycle);
    put(group.direct);
    put_list(group.holds);
    put_word(group.encoded_count);
    put_text(group.label);
  }

  void put(const PathStep& step) {
    put(step.stack);
    put_word(step.blocks);
  }

  void put(const RetentionPath& path) {
    const ModuleId module = stacks_.modules().identify(path.root.address);
    put_word(module != ModuleId::kNone && path.root.kind == RootKind::kMapping ? RootKind::kGlobal
                                                                               : path.root.kind);
    put_location(module, path.root.address);
    put_word(path.root.thread);
    put_text(path.root_name);
    put_list(path.steps);
  }

  void put(const ReachableGroup& group) {
    put(group.stack);
    put(group.count);
    put_word(group.path.has_value());
    if (group.path) put(*group.path);
    put(group.retained);
    put_text(group.label);
  }

  void put_used_stacks() {
    put_word(std::ranges::count(is_stack_used_, 1));
    for (std::size_t index = 0; index < is_stack_used_.size(); ++index) {
      if (is_stack_used_[index] == 0) continue;
      const auto id = static_cast<StackId>(index);
      const RecordedStack& stack = stacks_.get_stack(id);
      put_word(id);
      put_word(stack.origin);
      put_word(stack.function);
      put_word(stack.returns.size());
      for (std::size_t i = 0; i < stack.returns.size(); ++i) {
        put_location(stack.modules[i], stack.returns[i]);
      }
    }
  }

  void put_modules() {
    const Vector<Module> modules = stacks_.modules().copy();
    put_word(modules.size());
    for (const Module& module : modules) {
      put_text(module.path);
      put_text(module.build_id);
      put_word(module.bias);
    }
  }

  StackTable& stacks_;
  Vector<char> bytes_;
  Vector<std::uint8_t> is_stack_used_;
};

}  // namespace

Vector<char> encode_snapshot(const LeakReport& report, StackTable& stacks, std::string_view command,
                             const SanitizerState& sanitizer) {
  return Encoder{stacks}.encode(report, command, sanitizer);
}

}  // namespace gcm::leaks
