directory_sources = [
  'context.cpp',
  'instruction.cpp',
  'interrupted_call.cpp',
  'program_handlers.cpp',
  'signal_stack.cpp',
  'syscall_site.cpp',
]
