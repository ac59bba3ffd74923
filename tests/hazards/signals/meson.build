hazard_sources += files(
  'backtrace_through_signal_handler.c',
  'blocking_transfers_are_not_cut_short.c',
  'handlers_for_every_signal.c',
  'handlers_read_back_as_installed.c',
  'no_spurious_eintr.c',
  'no_spurious_eintr_in_direct_syscall.c',
  'no_spurious_eintr_in_endless_waits.c',
  'no_spurious_eintr_in_timed_waits.c',
  'real_eintr_is_delivered.c',
  'real_eintr_reaches_every_wait.c',
  'signal_queue_is_full.c',
  'timeouts_end_on_time.c',
  'unwinding_through_signal_handler.cpp',
)
hazards_without_cycle += 'signal_queue_is_full'
