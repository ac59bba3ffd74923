directory_sources = [
  'dynamic_symbols.cpp',
  'pointer_mangling.cpp',
  'self_test.cpp',
  'suspend_signal.cpp',
  'vdso_clock.cpp',
]
