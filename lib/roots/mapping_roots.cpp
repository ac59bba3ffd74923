#include "roots/mapping_roots.hpp"

#include <algorithm>
#include <memory>

#include "platform/linux/owned_ranges.hpp"

namespace gcm {
namespace {

// Less than this is cheaper to read again than to write-protect.
constexpr std::size_t kMinBytesForTracking = 256 * kKiB;

std::size_t count_bytes_within(std::span<const Range> sorted, Range range) {
  std::size_t bytes = 0;
  for (const Range run : find_overlapping(sorted, range)) bytes += run.clipped_to(range).size();
  return bytes;
}

os::Backing get_backing(const os::Mapping& mapping) {
  return mapping.has_file ? os::Backing::kFile : os::Backing::kAnonymous;
}

}  // namespace

Status MappingRoots::enumerate_ranges(Pass pass) {
  gathered_.clear();
  trackable_bytes_ = 0;
  refresh_owned_ranges();
  skipped_ = owned_;
  // Without a stopped world, a failure only leaves more to the final pause.
  if (const Status shared = gather_shared(pass); !shared && pass.world_stopped) return shared;
  const Status status = pass.only_unfrozen ? gather_unfrozen() : gather_private(pass);
  return pass.world_stopped ? status : Status();
}

std::size_t MappingRoots::estimate_untrackable_bytes() {
  std::size_t bytes = 0;
  const auto count = [&](Range pages, RootRanges::Access) {
    excluded_.for_each_gap(pages, [&](Range part) { bytes += part.size(); });
  };
  refresh_owned_ranges();
  std::ignore = open() && list_.for_each_shared([&](const os::Mapping& mapping) {
    if (!is_own_shared_mapping(mapping.range))
      std::ignore = shared_.enumerate_pages(mapping, count);
  });
  std::ignore = shared_.finish(list_, count);
  return bytes;
}

Status MappingRoots::gather_shared(Pass pass) {
  const bool checks_queues = pass.world_stopped && pass.reclaims && pass.with_shared;
  Status status = checks_queues ? io_queues_.check_queues_are_known() : Status();
  const auto add_pages = [&](Range pages, RootRanges::Access access) {
    if (pass.world_stopped || access != RootRanges::Access::kMandatory) add(pages, access);
  };
  const bool is_listed = list_.for_each_shared([&](const os::Mapping& mapping) {
    if (!status || is_own_shared_mapping(mapping.range)) return;
    skipped_.add(mapping.range);
    if (!pass.with_shared) return;
    if (checks_queues && IoQueues::is_queue(mapping))
      status = io_queues_.check_requests_are_known(mapping, threads_);
    if (!shared_.enumerate_pages(mapping, add_pages))
      status = make_abort({.code = AbortCode::kPageListFailed, .address = mapping.range.begin});
  });
  if (!shared_.finish(list_, add_pages)) return make_abort({.code = AbortCode::kPageListFailed});
  return is_listed ? status : make_abort({.code = AbortCode::kMappingListFailed});
}

Status MappingRoots::gather_unfrozen() {
  for (const Range range : fork_advised_.all()) {
    // The program may have unmapped a part, on which mincore fails.
    if (!memory_.for_each_touched(range, os::Backing::kFile, [this](Range pages) { add(pages); }))
      add(range);
  }
  return {};
}

Status MappingRoots::gather_private(Pass pass) {
  if (pass.only_changes) gather_dirty(pass);
  const Status listed = list_touched(pass);
  // The heap may have grown into the listed ranges.
  if (!pass.world_stopped) {
    refresh_owned_ranges();
    for (const Range range : owned_.all()) skipped_.add(range);
  }
  if (may_track_ && pass.only_changes && memory_.can_report_writes()) track_large_mappings(pass);
  for (const Range pages : touched_)
    skipped_.for_each_gap(pages, [this](Range part) { add(part); });
  return listed;
}

void MappingRoots::gather_dirty(Pass pass) {
  // A mapping that the program has replaced is no longer registered, and is listed afresh.
  std::erase_if(scanned_, [&](PrivateMapping mapping) {
    if (skipped_.overlaps(mapping.range) ||
        !memory_.for_each_dirty(
            mapping.range, mapping.backing, pass.write_protects, [&](Range pages) {
              // An unaligned pointer may reach into a clean page.
              add(Range{pages.begin - kCopyOverlap, pages.end + kCopyOverlap}.clipped_to(
                  mapping.range));
              trackable_bytes_ += pages.size();
            })) {
      return true;
    }
    skipped_.add(mapping.range);
    return false;
  });
}

Status MappingRoots::list_touched(Pass pass) {
  touched_.clear();
  Status status;
  const auto list_pages = [&](Range range, os::Backing backing) {
    skipped_.for_each_gap(range, [&](Range part) {
      if (!memory_.for_each_touched(part, backing,
                                    [this](Range pages) { touched_.push_back(pages); }))
        status = make_abort({.code = AbortCode::kPageListFailed, .address = part.begin});
    });
  };
  bool is_listed = true;
  if (memory_.can_report_writes() && pass.reclaims) {
    list_pages(memory_.get_scan_limits(), os::Backing::kFile);
  } else if (memory_.has_pagemap()) {
    is_listed = list_.for_each([&](const os::Mapping& mapping) {
      // [vdso], [vvar] and [vsyscall] are the kernel's.
      if (!mapping.shared && !mapping.name.starts_with("[v"))
        list_pages(mapping.range, get_backing(mapping));
    });
  } else {
    is_listed = list_.for_each_usage([&](const os::MappingUsage& usage) {
      if (!usage.shared && usage.anonymous_bytes + usage.swap_bytes != 0)
        list_pages(usage.range, os::Backing::kFile);
    });
  }
  return is_listed ? status : make_abort({.code = AbortCode::kMappingListFailed});
}

// One address in each kMinBytesForTracking of `touched_` is looked up, which finds every mapping
// that has so many touched bytes.
void MappingRoots::track_large_mappings(Pass pass) {
  samples_.clear();
  std::size_t distance = kMinBytesForTracking - 1;
  for (const Range pages : touched_) {
    for (; distance < pages.size(); distance += kMinBytesForTracking)
      samples_.push_back(pages.begin + distance);
    distance -= pages.size();
  }
  Vector<PrivateMapping> large;
  std::ignore = list_.for_each_containing(samples_, [&](const os::Mapping& mapping) {
    // The kernel merges a mapping of the program's with an adjacent one of ours.
    owned_.for_each_gap(mapping.range, [&](Range part) {
      const std::size_t bytes = count_bytes_within(touched_, part);
      if (mapping.shared || bytes < kMinBytesForTracking) return;
      trackable_bytes_ += bytes;
      if (pass.write_protects) large.emplace_back(part, get_backing(mapping));
    });
  });
  // Registering changes the list of mappings.
  for (const PrivateMapping mapping : large) start_tracking(mapping);
}

void MappingRoots::start_tracking(PrivateMapping mapping) {
  const Range range = mapping.range;
  if (!userfaultfd_.register_range(range)) return;
  registered_.add(range);
  if (skipped_.overlaps(range))
    std::erase_if(scanned_, [range](PrivateMapping other) { return other.range.overlaps(range); });
  // Invariant "write-protect, then scan": pages may have been touched since they were listed.
  const bool is_protected = memory_.for_each_dirty(range, mapping.backing, true, [](Range) {});
  const bool is_listed =
      memory_.for_each_touched(range, mapping.backing, [this](Range pages) { add(pages); });
  if (is_listed) {
    skipped_.add(range);
    if (is_protected) scanned_.push_back(mapping);
  } else {
    add(range);
  }
}

void MappingRoots::refresh_owned_ranges() {
  owned_.clear();
  os::for_each_owned_range([this](Range range) { owned_.add(range); });
}

// The program may have mapped shared memory over one of its blocks.
bool MappingRoots::is_own_shared_mapping(Range range) const {
  return owned_.contains(range) && !heap_pages_.overlaps(range);
}

void MappingRoots::add(Range range, RootRanges::Access access) {
  excluded_.for_each_gap(range, [&](Range part) { gathered_.add(part, access); });
}

void MappingRoots::unregister_mappings(bool permanently) {
  if (!registered_.all().empty()) refresh_owned_ranges();
  // The heap may have grown into a range that the program has unmapped.
  for (const Range range : registered_.all())
    owned_.for_each_gap(range, [this](Range part) { userfaultfd_.unregister_range(part); });
  registered_.clear();
  forget();
  may_track_ &= !permanently;
}

// Another thread may have been changing these, so they are not destroyed.
void MappingRoots::reset_after_fork() {
  shared_.reset_after_fork();
  std::construct_at(&gathered_, memory_);
  std::construct_at(&touched_);
  std::construct_at(&samples_);
  std::construct_at(&scanned_);
  for (RangeSet* set : {&owned_, &skipped_, &registered_}) std::construct_at(set);
}

}  // namespace gcm
