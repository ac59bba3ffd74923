#include <algorithm>
#include <functional>
#include <limits>
#include <nlohmann/json.hpp>

#include "report/json.hpp"
#include "report/json_names.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace gcm::cli {
namespace {

using Json = nlohmann::ordered_json;

// A JSON value that knows where it is, so that an error can be reported as "leaks[3].stack[0]".
// It must not outlive the value that it came from.
class Value {
 public:
  Value(const Json& document, std::string_view file_name) : json_(document), name_(file_name) {}

  [[noreturn]] void fail(std::string_view cause) const { throw Error("{}: {}", get_path(), cause); }

  [[nodiscard]] std::optional<Value> find(std::string_view key) const {
    require(json_.is_object(), "an object");
    const auto member = json_.find(key);
    if (member == json_.end()) return std::nullopt;
    return Value{*member, this, key, 0};
  }

  Value operator[](std::string_view key) const {
    const auto member = find(key);
    if (!member) fail(std::format("\"{}\" is missing", key));
    return *member;
  }

  [[nodiscard]] auto to_list(auto decode) const {
    require(json_.is_array(), "an array");
    std::vector<decltype(std::invoke(decode, *this))> items;
    items.reserve(json_.size());
    for (const Json& item : json_) {
      items.push_back(std::invoke(decode, Value{item, this, {}, items.size()}));
    }
    return items;
  }

  [[nodiscard]] std::string to_string() const {
    require(json_.is_string(), "a string");
    return json_.get<std::string>();
  }

  [[nodiscard]] bool to_bool() const {
    require(json_.is_boolean(), "true or false");
    return json_.get<bool>();
  }

  template <typename T = std::uint64_t>
  [[nodiscard]] T to_number() const {
    require(json_.is_number_unsigned(), "a whole number that is not negative");
    if (json_.get<std::uint64_t>() > std::numeric_limits<T>::max()) fail("the number is too large");
    return json_.get<T>();
  }

  [[nodiscard]] std::uint32_t to_index(std::size_t count, std::string_view table) const {
    const auto value = to_number<std::uint32_t>();
    if (value >= count) fail(std::format("index {} is past the end of \"{}\"", value, table));
    return value;
  }

  template <typename Enum>
  [[nodiscard]] Enum to_enum(std::span<const std::string_view> names) const {
    const auto name = std::ranges::find(names, to_string());
    if (name == names.end()) fail(std::format("expected one of {:n}", names));
    return static_cast<Enum>(name - names.begin());
  }

 private:
  Value(const Json& json, const Value* parent, std::string_view key, std::size_t index)
      : json_(json), parent_(parent), name_(key), index_(index) {}

  void require(bool condition, std::string_view expected) const {
    if (condition) return;
    fail(std::format("expected {}, found {}", expected,
                     json_.is_structured() ? json_.type_name() : json_.dump()));
  }

  [[nodiscard]] std::string get_path() const {
    if (parent_ == nullptr) return std::string{name_};
    if (name_.empty()) return std::format("{}[{}]", parent_->get_path(), index_);
    return std::format("{}{}{}", parent_->get_path(), parent_->parent_ == nullptr ? ": " : ".",
                       name_);
  }

  const Json& json_;
  const Value* parent_ = nullptr;
  std::string_view name_;  // The key, the file's name at the top, or empty in an array.
  std::size_t index_ = 0;
};

AllocationCount decode_count(const Value& value) {
  return {.bytes = value["bytes"].to_number(), .blocks = value["blocks"].to_number()};
}

Process decode_process(const Value& value) {
  return {.pid = value["pid"].to_number<std::uint32_t>(),
          .command = value["command"].to_list(&Value::to_string)};
}

UnexaminedProcess decode_unexamined(const Value& value) {
  return {.process = decode_process(value), .reason = value["reason"].to_string()};
}

Module decode_module(const Value& value) {
  return {.path = value["path"].to_string(), .build_id = value["build_id"].to_string()};
}

Frame decode_frame(const Report& report, const Value& value) {
  Frame frame;
  frame.offset = value["offset"].to_number();
  if (const auto module = value.find("module")) {
    frame.module = module->to_index(report.modules.size(), "modules");
  }
  if (const auto function = value.find("function")) frame.function = function->to_string();
  if (const auto symbol = value.find("symbol")) frame.symbol = symbol->to_string();
  if (const auto file = value.find("file")) frame.file = file->to_string();
  if (const auto line = value.find("line")) frame.line = line->to_number<std::uint32_t>();
  if (const auto inlined = value.find("inlined")) frame.inlined = inlined->to_bool();
  if (const auto allocator = value.find("allocator")) frame.allocator = allocator->to_string();
  if (const auto source = value.find("source")) frame.source = source->to_string();
  return frame;
}

Stack decode_stack(const Report& report, const Value& owner) {
  return owner["stack"].to_list(
      [&](const Value& frame) { return frame.to_index(report.frames.size(), "frames"); });
}

std::string decode_label(const Value& owner) {
  return owner.find("label").transform(&Value::to_string).value_or("");
}

Leak decode_leak(const Report& report, const Value& value) {
  Leak leak{.stack = decode_stack(report, value),
            .cycle = value["cycle"].to_bool(),
            .status = value["status"].to_enum<LeakStatus>(kLeakStatusNames),
            .direct = decode_count(value["direct"]),
            .holds = {},
            .label = decode_label(value)};
  // A report without the key does not tell a cycle's members from the blocks that they hold.
  leak.holds = value["holds"].to_list([&](const Value& held) {
    const auto in_cycle = held.find("in_cycle");
    return Allocations{.stack = decode_stack(report, held),
                       .count = decode_count(held),
                       .in_cycle = in_cycle ? in_cycle->to_bool() : leak.cycle};
  });
  if (const auto encoded = value.find("encoded_blocks")) leak.encoded_count = encoded->to_number();
  return leak;
}

RetentionPath decode_path(const Report& report, const Value& value) {
  return {.root_kind = value["kind"].to_enum<RootKind>(kRootKindNames),
          .root = value["root"].to_string(),
          .steps = value["steps"].to_list([&](const Value& step) {
            return PathStep{.stack = decode_stack(report, step),
                            .blocks = step["blocks"].to_number()};
          })};
}

Reachable decode_reachable(const Report& report, const Value& value) {
  return {.stack = decode_stack(report, value),
          .count = decode_count(value),
          .path = value.find("path").transform(std::bind_front(decode_path, std::cref(report))),
          .retained = value.find("retained").transform(decode_count),
          .label = decode_label(value)};
}

Json parse_document(std::string_view text, std::string_view file_name) {
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);  // The library's "[json.exception...] ".
    const auto* syntax = dynamic_cast<const Json::parse_error*>(&error);
    const bool truncated = syntax != nullptr && syntax->byte > text.size();
    throw Error("{}: {}{}", file_name, truncated ? "the report is truncated: " : "", cause);
  }
}

}  // namespace

Report parse_report(std::string_view text, std::string_view file_name) {
  const Json document = parse_document(text, file_name);
  const Value top{document, file_name};
  if (!document.contains("totals")) top.fail("not a leak report: it has no \"totals\"");
  if (const auto version = top["version"].to_number(); version != kJsonVersion) {
    top.fail(std::format("the report has version {}, but this gcmalloc reads version {}", version,
                         kJsonVersion));
  }
  Report report;
  if (const auto kind = top.find("kind")) report.kind = kind->to_enum<ReportKind>(kReportKindNames);
  report.warnings = top["warnings"].to_list(&Value::to_string);
  report.processes = top["processes"].to_list(decode_process);
  if (const auto unexamined = top.find("unexamined")) {
    report.unexamined = unexamined->to_list(decode_unexamined);
  }
  if (const auto unused = top.find("unused_suppressions")) {
    report.unused_suppressions = unused->to_list(&Value::to_string);
  }
  report.modules = top["modules"].to_list(decode_module);
  report.frames = top["frames"].to_list(std::bind_front(decode_frame, std::cref(report)));
  report.leaks = top["leaks"].to_list(std::bind_front(decode_leak, std::cref(report)));
  report.reachable = top["reachable"].to_list(std::bind_front(decode_reachable, std::cref(report)));
  report.sort_largest_first();
  return report;
}

Report load_report(const std::filesystem::path& path) {
  return parse_report(read_file(path), path.native());
}

}  // namespace gcm::cli
