// What this process has used so far.
#pragma once

namespace bench {

double cpu_seconds();  // All threads, and the children waited for.
double peak_rss_mib();
double current_rss_mib();

}  // namespace bench
