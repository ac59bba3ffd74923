// The report of a process that records no stacks, made from the site tags of its blocks.
#pragma once

#include "gc/collector.hpp"
#include "profiler/protocol.hpp"

namespace gcm::leaks {

// With the collector lock held. Other threads keep running.
void send_site_report(const ServerAddress& server, Heap& heap, Collector& collector);

}  // namespace gcm::leaks
