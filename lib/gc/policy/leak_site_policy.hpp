// Which sites are confirmed leak sites. Hidden blocks are live data and so stop growing; a leak
// does not. A site is confirmed only in a cycle in which it has lost more blocks, after doing so in
// earlier cycles too, and only if
//
// - the growing size classes of its call site have together lost more than `reserve`, or
// - all growing sites have together lost more than four times that, which bounds the memory of a
//   program with many sites. Those that have grown for longest go first, and no more than needed.
//
// What its blocks keep alive counts as lost too. A class that has itself lost that much is also
// confirmed once another of its call site grows, or once that call site is out of memory.
#pragma once

#include <optional>

#include "gc/site_table.hpp"

namespace gcm {

struct LeakSitePolicy {
  // Updates the state of the sites after cycle number `cycle`. Returns whether a site is past a
  // limit but has not yet grown in enough cycles. An allocation has failed at `exhausted_site`.
  bool confirm_sites(SiteTable& sites, std::size_t cycle,
                     std::optional<SiteTag> exhausted_site = {}) const;

  std::size_t reserve = 0;
  // The program was written for a collector, so that nearly all of its sites lose blocks.
  bool expects_garbage = false;
};

}  // namespace gcm
