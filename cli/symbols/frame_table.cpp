#include "symbols/frame_table.hpp"

#include <filesystem>
#include <format>

#include "report/allocators.hpp"
#include "support/strings.hpp"
#include "symbols/process_root.hpp"

namespace gcm::cli {
namespace {

// The dynamic linker knows a library by a link. Valgrind's suppressions name the file itself.
Module resolve_links(Module module, const std::string& root_directory) {
  if (!root_directory.empty()) {
    module.path = resolve_in_root(root_directory, module.path);
    return module;
  }
  std::error_code error;
  const auto path = std::filesystem::canonical(module.path, error);
  if (!error) module.path = path;
  return module;
}

}  // namespace

void FrameTable::enter(const Snapshot& snapshot) {
  snapshot_ = &snapshot;
  snapshot_modules_.assign(snapshot.modules.size(), nullptr);
  is_ours_.clear();
  for (const auto& module : snapshot.modules) {
    is_ours_.push_back(file_name_of(module.file.path).starts_with("libgcmalloc.so"));
  }
}

FrameTable::KnownModule& FrameTable::get_module(const Snapshot::Location& location) {
  if (!location.module) return no_module_;
  KnownModule*& known = snapshot_modules_[*location.module];
  if (known != nullptr) return *known;

  const Module file =
      resolve_links(snapshot_->modules[*location.module].file, snapshot_->root_directory);
  known = &modules_[file];
  if (known->index) return *known;

  known->index = report_.modules.size();
  report_.modules.push_back(file);
  if (auto symbols = ModuleSymbols::open(file, snapshot_->root_directory)) {
    known->symbols = std::move(*symbols);
  } else {
    report_.warnings.push_back(std::format("no symbols for {}: {}", file.path, symbols.error()));
  }
  return *known;
}

std::uint64_t FrameTable::get_offset(const Snapshot::Location& location) const {
  return location.address - (location.module ? snapshot_->modules[*location.module].bias : 0);
}

const Stack& FrameTable::resolve_call(const Snapshot::Location& return_address,
                                      AllocationFunction function) {
  KnownModule& module = get_module(return_address);
  Frame bare;
  bare.offset = get_offset(return_address) - 1;  // The return address may be on the next line.
  const auto [entry, is_new] =
      module.frames.try_emplace((bare.offset * kAllocators.size()) + std::to_underlying(function));
  if (!is_new) return entry->second;

  for (Frame& frame : module.symbols ? module.symbols->frames_at(bare.offset) : std::vector{bare}) {
    frame.module = module.index;
    if (entry->second.empty()) frame.allocator = kAllocators.at(std::to_underlying(function)).name;
    entry->second.push_back(report_.frames.size());
    report_.frames.push_back(std::move(frame));
  }
  return entry->second;
}

Stack FrameTable::resolve(leaks::StackId id) {
  Stack stack;
  const Snapshot::Stack& recorded = snapshot_->stacks.at(id);
  stack.reserve(recorded.returns.size());
  for (const Snapshot::Location& location : recorded.returns) {
    if (location.module && is_ours_[*location.module]) continue;
    const auto function = stack.empty() ? recorded.function : AllocationFunction::kUnknown;
    for (const auto frame : resolve_call(location, function)) stack.push_back(frame);
  }
  return stack;
}

std::string FrameTable::name_global(const Snapshot::Location& slot) {
  KnownModule& module = get_module(slot);
  const std::uint64_t offset = get_offset(slot);
  if (!module.index) return std::format("{:#x}", offset);
  const std::string_view file = file_name_of(report_.modules[*module.index].path);
  const auto variable = module.symbols ? module.symbols->variable_at(offset) : std::nullopt;
  return variable ? std::format("{} in {}", *variable, file)
                  : std::format("{}+{:#x}", file, offset);
}

}  // namespace gcm::cli
