hazard_sources += files(
  'kernel_holds_epoll_data.c',
  'kernel_holds_gathered_message.c',
  'kernel_holds_io_uring_request.c',
  'kernel_holds_linux_aio_data.c',
  'kernel_holds_loopback_tcp_message.c',
  'kernel_holds_message_of_any_call.c',
  'kernel_holds_mq_notify_attributes.c',
  'kernel_holds_pipe_message.c',
  'kernel_holds_posix_aio_request.c',
  'kernel_holds_queued_signal_value.c',
  'kernel_holds_socketpair_message.c',
  'kernel_holds_timer_value.c',
  'kernel_holds_unrecorded_io_uring_request.c',
  'kernel_releases_delivered_pointers.c',
  'kernel_writes_pointer_into_heap.c',
  'unrecorded_kernel_roots_are_lost.c',
)
hazards_without_quarantine += 'unrecorded_kernel_roots_are_lost'
