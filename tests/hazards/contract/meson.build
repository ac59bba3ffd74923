hazard_sources += files(
  'alignment.c',
  'calloc_overflow.c',
  'calloc_zeroes_reused_memory.c',
  'free_preserves_errno.c',
  'impossible_sizes.c',
  'usable_size.c',
  'zero_sizes.c',
)
