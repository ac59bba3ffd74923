hazard_sources += files(
  'reclaims_after_closing_all_descriptors.c',
  'reclaims_after_dropping_privileges.c',
  'reclaims_cycles.c',
  'reclaims_in_daemon.c',
  'reclaims_in_fork_after_dropping_privileges.c',
  'reclaims_large_blocks.c',
  'reclaims_large_blocks_beside_random_data.c',
  'reclaims_on_both_sides_of_fork.c',
  'reclaims_resident_memory_after_peak.c',
  'reclaims_small_blocks.c',
  'reclaims_without_userfaultfd.c',
)
