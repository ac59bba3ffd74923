#include "render/pprof.hpp"

#include <zlib.h>

#include <array>
#include <map>
#include <protozero/pbf_writer.hpp>

#include "render/text_writer.hpp"
#include "report/function_names.hpp"
#include "support/error.hpp"

namespace gcm::cli {
namespace {

// The field numbers of pprof's profile.proto, by message.
namespace field {
enum Profile : std::uint8_t {
  kSampleType = 1,
  kSample,
  kMapping,
  kLocation,
  kFunction,
  kStringTable,
  kComment = 13,
  kDefaultSampleType,
};
enum ValueType : std::uint8_t { kType = 1, kUnit };
enum Sample : std::uint8_t { kLocationIds = 1, kValues };
enum Mapping : std::uint8_t {
  kMappingId = 1,
  kFileName = 5,
  kBuildId,
  kHasFunctions,
  kHasInlineFrames = 10
};
enum Location : std::uint8_t { kLocationId = 1, kLocationMapping, kAddress, kLine };
enum Line : std::uint8_t { kLineFunction = 1, kLineNumber };
enum Function : std::uint8_t { kFunctionId = 1, kName, kSystemName, kSourceFile };
}  // namespace field

enum class SampleKind : std::uint8_t { kLost, kReachable, kReclaimed };
constexpr auto kSampleKindNames =
    std::to_array<std::string_view>({"lost", "reachable", "reclaimed"});

std::string compress_gzip(std::string input) {
  constexpr int kGzipWindowBits = MAX_WBITS + 16;
  z_stream stream{};
  deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindowBits, MAX_MEM_LEVEL,
               Z_DEFAULT_STRATEGY);
  std::string output(deflateBound(&stream, input.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(input.data());
  stream.avail_in = input.size();
  stream.next_out = reinterpret_cast<Bytef*>(output.data());
  stream.avail_out = output.size();
  const int result = deflate(&stream, Z_FINISH);
  output.resize(stream.total_out);
  deflateEnd(&stream);
  if (result != Z_STREAM_END) throw Error("cannot compress the profile: {}", zError(result));
  return output;
}

// A frame's location and function, and a module's mapping, have its index plus one as their id.
class ProfileWriter {
 public:
  explicit ProfileWriter(const Report& report) : report_(report) { intern_string(""); }

  std::string write() && {
    const SampleKind leak_kind =
        report_.kind == ReportKind::kReclaimed ? SampleKind::kReclaimed : SampleKind::kLost;
    write_sample_types(report_.has_leaks() ? leak_kind : SampleKind::kReachable);
    for (const Leak& leak : report_.leaks) {
      if (leak.status != LeakStatus::kReported) continue;
      write_sample(leak.stack, leak_kind, leak.direct);
      for (const Allocations& held : leak.holds) write_sample(held.stack, leak_kind, held.count);
    }
    for (const Reachable& group : report_.reachable) {
      write_sample(group.stack, SampleKind::kReachable, group.count);
    }
    for (std::size_t index = 0; index < report_.modules.size(); ++index) write_mapping(index);
    for (std::size_t index = 0; index < report_.frames.size(); ++index) write_frame(index);
    for (const UnexaminedProcess& unexamined : report_.unexamined) {
      profile_.add_int64(field::kComment, intern_string(describe_unexamined(unexamined)));
    }
    for (const std::string_view text : strings_) {
      profile_.add_string(field::kStringTable, text.data(), text.size());
    }
    return std::move(bytes_);
  }

 private:
  std::int64_t intern_string(const std::string& text) {
    const auto [entry, is_new] = string_indices_.try_emplace(text, strings_.size());
    if (is_new) strings_.emplace_back(entry->first);
    return entry->second;
  }

  void write_sample_types(SampleKind default_kind) {
    for (const std::string_view kind : kSampleKindNames) {
      for (const auto& [suffix, unit] : {std::pair{"_bytes", "bytes"}, {"_blocks", "count"}}) {
        protozero::pbf_writer type{profile_, field::kSampleType};
        type.add_int64(field::kType, intern_string(std::string{kind} + suffix));
        type.add_int64(field::kUnit, intern_string(unit));
      }
    }
    const std::string name{kSampleKindNames.at(std::to_underlying(default_kind))};
    profile_.add_int64(field::kDefaultSampleType, intern_string(name + "_bytes"));
  }

  void write_sample(const Stack& stack, SampleKind kind, AllocationCount count) {
    std::vector<std::uint64_t> locations;
    for (const auto index : stack) locations.push_back(index + 1);
    std::array<std::uint64_t, 2 * kSampleKindNames.size()> values{};
    values.at(2 * std::to_underlying(kind)) = count.bytes;
    values.at((2 * std::to_underlying(kind)) + 1) = count.blocks;
    protozero::pbf_writer sample{profile_, field::kSample};
    sample.add_packed_uint64(field::kLocationIds, locations.begin(), locations.end());
    sample.add_packed_uint64(field::kValues, values.begin(), values.end());
  }

  // The flags keep pprof from looking for the binary.
  void write_mapping(std::size_t index) {
    protozero::pbf_writer mapping{profile_, field::kMapping};
    mapping.add_uint64(field::kMappingId, index + 1);
    mapping.add_int64(field::kFileName, intern_string(report_.modules[index].path));
    mapping.add_int64(field::kBuildId, intern_string(report_.modules[index].build_id));
    for (unsigned flag = field::kHasFunctions; flag <= field::kHasInlineFrames; ++flag) {
      mapping.add_bool(flag, true);
    }
  }

  void write_frame(std::size_t index) {
    const Frame& frame = report_.frames[index];
    {
      protozero::pbf_writer function{profile_, field::kFunction};
      function.add_uint64(field::kFunctionId, index + 1);
      function.add_int64(field::kName,
                         intern_string(frame.function.empty() ? format_location(report_, frame)
                                                              : shorten_name(frame.function)));
      function.add_int64(field::kSystemName, intern_string(frame.symbol));
      function.add_int64(field::kSourceFile, intern_string(frame.file));
    }
    protozero::pbf_writer location{profile_, field::kLocation};
    location.add_uint64(field::kLocationId, index + 1);
    if (frame.module) location.add_uint64(field::kLocationMapping, *frame.module + 1);
    location.add_uint64(field::kAddress, frame.offset);
    protozero::pbf_writer line{location, field::kLine};
    line.add_uint64(field::kLineFunction, index + 1);
    line.add_int64(field::kLineNumber, frame.line);
  }

  const Report& report_;
  std::string bytes_;
  protozero::pbf_writer profile_{bytes_};
  std::map<std::string, std::int64_t> string_indices_;
  std::vector<std::string_view> strings_;
};

}  // namespace

std::string render_pprof(const Report& report) {
  return compress_gzip(ProfileWriter{report}.write());
}

}  // namespace gcm::cli
