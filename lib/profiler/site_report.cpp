#include "profiler/site_report.hpp"

#include <cstring>

#include "platform/linux/text.hpp"
#include "platform/x86_64/call_instruction.hpp"
#include "profiler/report_connection.hpp"
#include "profiler/snapshot_writer.hpp"

namespace gcm::leaks {
namespace {

// The tags of about this many bytes of small blocks are read. It trades the precision of the live
// amounts against the stall of the thread that the request interrupted.
constexpr std::size_t kMaxBytesToRead = 32 * kMiB;

class SiteReportBuilder {
 public:
  SiteReportBuilder(Heap& heap, Collector& collector) : heap_(heap), collector_(collector) {}

  std::expected<Vector<char>, AbortReason> encode() {
    Roots& roots = collector_.roots();
    if (const Status opened = roots.open_files(); !opened) return std::unexpected(opened.error());
    const bool is_listed = roots.mappings.list().for_each([this](const os::Mapping& mapping) {
      if (mapping.executable) code_ranges_.push_back(mapping.range);
    });
    if (!is_listed) return make_abort({.code = AbortCode::kMappingListFailed});
    heap_.sweeper().finish();
    add_unreachable_sites();
    add_live_sites();
    std::array<char, 4 * kKiB> command;
    const long size = std::max(os::read_file(AT_FDCWD, "/proc/self/cmdline", command), 0L);
    return encode_snapshot(report_, stacks_, {command.data(), static_cast<std::size_t>(size)});
  }

 private:
  using CountsByTag = HashMap<SiteTag, AllocationCount>;

  // A tag lacks the high bits of the return address, so several mappings may match it.
  StackId resolve_site(SiteTag tag) {
    for (const Range code : code_ranges_) {
      if (!may_lie_in(tag, code)) continue;
      const Address address = code.begin + ((tag - code.begin) & kSiteBits);
      os::PrecedingCode preceding{};
      if (collector_.roots().memory.read({address - preceding.size(), address}, preceding.data()) &&
          os::may_end_with_call(preceding)) {
        return stacks_.intern({&address, 1});
      }
    }
    return stacks_.intern({});  // The library was unloaded, or the program overwrote the tag.
  }

  void add_unreachable_sites() {
    enum Label : std::uint8_t { kReclaimed, kQuarantined, kExempt };
    constexpr std::array<std::string_view, 3> kLabels{"reclaimed", "quarantined", "exempt"};
    std::array<CountsByTag, kLabels.size()> counts;
    collector_.quarantine().for_each_site([&](const Site& site) {
      const auto add = [&](Label label, const BlockCount& count) {
        if (count.blocks != 0) counts[label][site.tag()] += {count.bytes, count.blocks};
      };
      add(kReclaimed, site.released);
      add(site.state == SiteState::kExempt ? kExempt : kQuarantined, site.quarantined);
    });
    for (std::size_t label = 0; label < kLabels.size(); ++label) {
      for (const auto& [stack, count] : sum_by_stack(counts[label])) {
        report_.lost.emplace_back(stack, false, count).label = kLabels[label];
      }
    }
  }

  void add_live_sites() {
    const std::size_t stride = (heap_.pages().used_bytes() / kMaxBytesToRead) + 1;
    CountsByTag counts;
    bool is_estimate = false;
    heap_.spans().for_each_span([&](PageEntry span) {
      if (span.is_large()) {
        const Block block = heap_.page_map().get_block(span, 0);
        add_live_block(counts, heap_.page_map().get_site_tag(block), block, 1);
      } else if ((span.span * kGoldenRatio >> 32) % stride == 0) {
        add_small_blocks(counts, span, stride);
      } else {
        is_estimate = true;
      }
    });
    for (const auto& [stack, count] : sum_by_stack(counts)) {
      report_.reachable.emplace_back(stack, count).label = is_estimate ? "estimated" : "";
    }
  }

  // Reads a copy, since other threads may protect or release the span meanwhile.
  void add_small_blocks(CountsByTag& counts, PageEntry span, std::size_t weight) {
    const std::size_t last_index = kSizeClasses[span.size_class].blocks - 1;
    const Range range{heap_.page_map().get_block(span, 0).range.begin,
                      heap_.page_map().get_block(span, last_index).range.end};
    span_copy_.resize(range.size());
    if (collector_.roots().memory.read(range, span_copy_.data()) != range.size()) return;
    heap_.for_each_allocated_block(span, [&](const Block& block) {
      const Address end_in_copy = address_of(span_copy_.data()) + (block.range.end - range.begin);
      add_live_block(counts, load_site_tag(end_in_copy), block, weight);
    });
  }

  static void add_live_block(CountsByTag& counts, SiteTag tag, const Block& block,
                             std::size_t weight) {
    if (is_ordinary(tag)) counts[tag] += {weight * block.range.size(), weight};
  }

  HashMap<StackId, AllocationCount> sum_by_stack(const CountsByTag& counts) {
    HashMap<StackId, AllocationCount> sums;
    for (const auto& [tag, count] : counts) sums[resolve_site(tag)] += count;
    return sums;
  }

  Heap& heap_;
  Collector& collector_;
  Vector<Range> code_ranges_;
  Vector<char> span_copy_;
  StackTable stacks_;
  LeakReport report_;
};

}  // namespace

void send_site_report(const ServerAddress& server, Heap& heap, Collector& collector) {
  const ReportConnection connection(server);
  if (!connection.is_connected()) return;
  if (const auto snapshot = SiteReportBuilder(heap, collector).encode()) {
    connection.send(MessageType::kSites, *snapshot);
  } else {
    connection.send(MessageType::kFailure, std::string_view{snapshot.error().format().data()});
  }
}

}  // namespace gcm::leaks
