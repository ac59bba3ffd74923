directory_sources = [
  'address_space.cpp',
  'descriptor.cpp',
  'log.cpp',
  'mapping_list.cpp',
  'mutex.cpp',
  'process_memory.cpp',
  'resources.cpp',
  'seccomp.cpp',
  'thread_list.cpp',
  'userfaultfd.cpp',
]
