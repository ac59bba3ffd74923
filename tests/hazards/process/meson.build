hazard_sources += files(
  'address_space_limit_at_start.c',
  'address_space_limit_lowered_later.c',
  'chroot_without_proc.c',
  'closing_all_descriptors.c',
  'dlopen_and_dlclose_loop.c',
  'dropping_privileges.c',
  'fork_handlers_allocate.c',
  'fork_while_threads_allocate.c',
  'process_ends_with_last_thread.c',
  'seccomp_denies_userfaultfd.c',
  'unshare_user_namespace.c',
  'vfork_and_posix_spawn.c',
)
