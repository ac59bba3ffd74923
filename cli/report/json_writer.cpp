#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "report/json.hpp"
#include "report/json_names.hpp"
#include "report/stack_folding.hpp"

namespace gcm::cli {
namespace {

using Json = nlohmann::ordered_json;

template <typename T>
Json encode(const std::vector<T>& items);

Json encode(const AllocationCount& count) {
  return {{"bytes", count.bytes}, {"blocks", count.blocks}};
}

Json encode(const Totals& totals) {
  return {{"direct", encode(totals.direct)},
          {"indirect", encode(totals.indirect)},
          {"reachable", encode(totals.reachable)},
          {"suppressed", encode(totals.suppressed)},
          {"baseline", encode(totals.in_baseline)}};
}

Json encode(const Process& process) { return {{"pid", process.pid}, {"command", process.command}}; }

Json encode(const UnexaminedProcess& unexamined) {
  Json json = encode(unexamined.process);
  json["reason"] = unexamined.reason;
  return json;
}

Json encode(const Module& module) { return {{"path", module.path}, {"build_id", module.build_id}}; }

Json encode_frame(const Report& report, const Frame& frame) {
  Json json = Json::object();
  if (frame.module) json["module"] = *frame.module;
  json["offset"] = frame.offset;
  if (!frame.function.empty()) json["function"] = frame.function;
  if (!frame.symbol.empty()) json["symbol"] = frame.symbol;
  if (!frame.file.empty()) json["file"] = frame.file;
  if (frame.line != 0) json["line"] = frame.line;
  if (frame.inlined) json["inlined"] = true;
  if (!frame.allocator.empty()) json["allocator"] = frame.allocator;
  if (!frame.source.empty()) json["source"] = frame.source;
  if (is_runtime_code(report, frame)) json["runtime"] = true;
  return json;
}

Json encode(const Allocations& allocations) {
  Json json = encode(allocations.count);
  json["stack"] = allocations.stack;
  return json;
}

Json encode(const Leak& leak) {
  Json json{{"status", kLeakStatusNames.at(std::to_underlying(leak.status))},
            {"cycle", leak.cycle},
            {"direct", encode(leak.direct)},
            {"indirect", encode(leak.indirect())},
            {"stack", leak.stack},
            {"holds", encode(leak.holds)}};
  for (std::size_t index = 0; leak.cycle && index < leak.holds.size(); ++index) {
    json["holds"][index]["in_cycle"] = leak.holds[index].in_cycle;
  }
  if (!leak.label.empty()) json["label"] = leak.label;
  if (leak.encoded_count != 0) json["encoded_blocks"] = leak.encoded_count;
  return json;
}

Json encode(const PathStep& step) { return {{"blocks", step.blocks}, {"stack", step.stack}}; }

Json encode(const Reachable& group) {
  Json json = encode(Allocations{.stack = group.stack, .count = group.count});
  if (!group.label.empty()) json["label"] = group.label;
  if (group.retained) json["retained"] = encode(*group.retained);
  if (group.path) {
    json["path"] = {{"kind", kRootKindNames.at(std::to_underlying(group.path->root_kind))},
                    {"root", group.path->root},
                    {"steps", encode(group.path->steps)}};
  }
  return json;
}

template <typename T>
Json encode(const std::vector<T>& items) {
  Json array = Json::array();
  for (const T& item : items) array.push_back(encode(item));
  return array;
}

std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// One item a line: a large report stays compact, and grep and diff still work on it.
template <typename T, typename Encoder = decltype([](const T& item) { return encode(item); })>
void append_list(std::string& text, std::string_view key, const std::vector<T>& items,
                 Encoder encoder = {}) {
  text.append(",\n  \"").append(key).append("\": [");
  for (const T& item : items) {
    text.append(&item == items.data() ? "\n    " : ",\n    ").append(dump(encoder(item)));
  }
  text += items.empty() ? "]" : "\n  ]";
}

}  // namespace

std::string to_valid_utf8(std::string_view text) {
  const bool is_ascii = std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
  return is_ascii ? std::string{text} : Json::parse(dump(text)).get<std::string>();
}

std::string to_json(const Report& report) {
  std::string text = "{\n  \"version\": " + dump(kJsonVersion);
  text += ",\n  \"kind\": " + dump(kReportKindNames.at(std::to_underlying(report.kind)));
  text += ",\n  \"totals\": " + dump(encode(report.totals()));
  text += ",\n  \"warnings\": " + dump(report.warnings);
  text += ",\n  \"unused_suppressions\": " + dump(report.unused_suppressions);
  append_list(text, "processes", report.processes);
  append_list(text, "unexamined", report.unexamined);
  append_list(text, "leaks", report.leaks);
  append_list(text, "reachable", report.reachable);
  append_list(text, "frames", report.frames,
              [&](const Frame& frame) { return encode_frame(report, frame); });
  append_list(text, "modules", report.modules);
  return text += "\n}\n";
}

}  // namespace gcm::cli
