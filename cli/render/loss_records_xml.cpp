#include <unistd.h>

#include <filesystem>
#include <format>
#include <pugixml.hpp>

#include "render/loss_records.hpp"
#include "support/strings.hpp"

namespace gcm::cli {
namespace {

// In order of LeakKind.
constexpr std::array kXmlKinds = {"Leak_DefinitelyLost", "Leak_IndirectlyLost", "Leak_PossiblyLost",
                                  "Leak_StillReachable"};

// XML cannot represent control characters or invalid UTF-8.
void add_text(pugi::xml_node parent, const char* name, std::string_view text) {
  parent.append_child(name).text().set(printable(text).c_str());
}

void add_xml_status(pugi::xml_node root, const char* state) {
  const pugi::xml_node status = root.append_child("status");
  add_text(status, "state", state);
  add_text(status, "time", "00:00:00:00.000");  // Required, but not measured.
}

void add_xml_header(pugi::xml_node root, std::span<const LossReport* const> reports) {
  const Process& process = reports.front()->process;
  add_text(root, "protocolversion", "4");
  add_text(root, "protocoltool", "memcheck");
  const pugi::xml_node preamble = root.append_child("preamble");
  for (const std::string& line : get_memcheck_preamble(process)) add_text(preamble, "line", line);
  for (const LossReport* report : reports) {
    for (const std::string& note : report->notes) add_text(preamble, "line", note);
  }
  add_text(root, "pid", std::to_string(process.pid));
  add_text(root, "ppid", std::to_string(getpid()));
  add_text(root, "tool", "memcheck");
  pugi::xml_node arguments = root.append_child("args");
  add_text(arguments.append_child("vargv"), "exe", "gcmalloc-memcheck");
  const pugi::xml_node command = arguments.append_child("argv");
  for (const std::string& argument : process.command) {
    add_text(command, &argument == process.command.data() ? "exe" : "arg", argument);
  }
}

void add_xml_error(pugi::xml_node root, const LossRecord& record, std::size_t number) {
  pugi::xml_node error = root.append_child("error");
  add_text(error, "unique", std::format("{:#x}", number));
  add_text(error, "tid", "1");
  add_text(error, "kind", kXmlKinds.at(record.kind));
  const pugi::xml_node what = error.append_child("xwhat");
  add_text(what, "text", record.heading);
  add_text(what, "leakedbytes", std::to_string((record.direct + record.indirect).bytes));
  add_text(what, "leakedblocks", std::to_string(record.direct.blocks));
  pugi::xml_node stack = error.append_child("stack");
  for (std::size_t depth = 0; depth < record.frames.size(); ++depth) {
    const Frame& frame = record.frames[depth];
    const pugi::xml_node node = stack.append_child("frame");
    add_text(node, "ip", std::format("0x{:X}", frame.offset));
    if (!record.objects[depth].empty()) add_text(node, "obj", record.objects[depth]);
    if (!frame.function.empty()) add_text(node, "fn", frame.function);
    if (frame.line == 0) continue;
    add_text(node, "dir", std::filesystem::path{frame.file}.parent_path().native());
    add_text(node, "file", file_name_of(frame.file));
    add_text(node, "line", std::to_string(frame.line));
  }
}

struct StringWriter final : pugi::xml_writer {
  void write(const void* data, std::size_t size) override {
    text.append(static_cast<const char*>(data), size);
  }
  std::string text;
};

}  // namespace

std::string render_memcheck_xml(std::span<const LossReport* const> reports) {
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("valgrindoutput");
  add_xml_header(root, reports);
  add_xml_status(root, "RUNNING");
  // Readers take a document without this state for that of an incomplete run.
  if (std::ranges::all_of(reports, &LossReport::is_examined)) add_xml_status(root, "FINISHED");
  std::size_t error_count = 0;
  for (const LossReport* report : reports) {
    for (const LossRecord& record : report->records) add_xml_error(root, record, error_count++);
  }
  root.append_child("errorcounts");
  root.append_child("suppcounts");
  StringWriter writer;
  document.save(writer, "  ", pugi::format_indent | pugi::format_no_empty_element_tags);
  return std::move(writer.text);
}

}  // namespace gcm::cli
