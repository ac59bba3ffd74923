// Hints. They tune libgc's own algorithms or let it scan less, so no program depends on their
// effect. A value that can be read back is stored, and starts as libgc's default.

#include "libgc.hpp"

using namespace libgc;

namespace {

constinit int forces_unmapping = 0;
constinit int incremental_rate = 10;
constinit std::size_t min_bytes_between_cycles = 1;
constinit Word bytes_per_finalizer = 10000;

}  // namespace

extern "C" {

LIBGC constinit int GC_no_dls = 0;
LIBGC constinit int GC_dont_expand = 0;
LIBGC constinit int GC_dont_precollect = 0;
LIBGC constinit int GC_use_entire_heap = 0;
LIBGC constinit int GC_full_freq = 19;
LIBGC constinit Word GC_free_space_divisor = 3;
LIBGC constinit Word GC_max_retries = 0;
LIBGC constinit Word GC_non_gc_bytes = 0;
LIBGC constinit unsigned long GC_time_limit = 999999;

LIBGC_ACCESSORS(no_dls, GC_no_dls)
LIBGC_ACCESSORS(dont_expand, GC_dont_expand)
LIBGC_ACCESSORS(dont_precollect, GC_dont_precollect)
LIBGC_ACCESSORS(full_freq, GC_full_freq)
LIBGC_ACCESSORS(free_space_divisor, GC_free_space_divisor)
LIBGC_ACCESSORS(max_retries, GC_max_retries)
LIBGC_ACCESSORS(non_gc_bytes, GC_non_gc_bytes)
LIBGC_ACCESSORS(time_limit, GC_time_limit)
LIBGC_ACCESSORS(force_unmap_on_gcollect, forces_unmapping)
LIBGC_ACCESSORS(rate, incremental_rate)
LIBGC_ACCESSORS(min_bytes_allocd, min_bytes_between_cycles)
LIBGC_ACCESSORS(allocd_bytes_per_finalizer, bytes_per_finalizer)

LIBGC void GC_enable_incremental() {}
LIBGC void GC_start_mark_threads() {}
LIBGC void GC_set_markers_count(unsigned /*count*/) {}

// The collector's signal conflicts with none of the program's.
LIBGC void GC_set_suspend_signal(int /*signal*/) {}
LIBGC void GC_set_thr_restart_signal(int /*signal*/) {}

}  // extern "C"
