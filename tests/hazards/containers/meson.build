hazard_sources += files(
  'blocks_are_kept_without_descriptors.c',
  'inherited_filter_is_probed.c',
  'reclaims_beside_idle_io_uring.c',
  'reclaims_in_unprivileged_fork_under_seccomp.c',
  'reclaims_when_clone3_is_denied.c',
  'reclaims_with_descriptor_table_full.c',
  'reclaims_with_soft_descriptor_limit_reached.c',
  'root_in_memory_that_fork_does_not_freeze.c',
  'secure_execution_ignores_options.c',
  'sparse_shared_mapping_under_seccomp.c',
)
