hazard_sources += files(
  'c11_thread_result.c',
  'cross_thread_free.c',
  'idle_threads_are_left_alone.c',
  'idle_threads_wake_during_pauses.c',
  'malloc_is_no_cancellation_point.c',
  'old_signal_frame_is_no_root.c',
  'thousand_idle_threads.c',
  'thousands_of_short_threads.c',
  'thread_blocks_signals_without_libc.c',
  'thread_started_by_libc.c',
  'thread_with_smallest_stack.c',
  'threads_block_all_signals.c',
)
hazards_without_quarantine += 'old_signal_frame_is_no_root'
