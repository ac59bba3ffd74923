# Black-box programs that each do one thing that could break a collecting malloc. See case.h.
#
#   meson test -C BUILD --suite roots             one theme
#   meson test -C BUILD --suite verified          one mode
#   meson test -C BUILD root_in_jmp_buf.stopped   one case in one mode

fs = import('fs')

# The quarantine would keep the canaries of a missed root, so two modes disable it with reserve=0.
hazard_modes = {
  'default': '',
  'verified': 'reserve=0:verify=1',
  'stopped': 'reserve=0:concurrent=0',
}

# Each theme adds its files to hazard_sources, and the names of exceptions to the other lists.
hazard_sources = []
# Cases in which no cycle can complete, so that every block is kept.
hazards_without_cycle = []
# Cases whose blocks only the quarantine keeps. They skip the modes that disable it.
hazards_needing_quarantine = []
# Negative controls, which skip the modes in which the quarantine would keep their blocks.
hazards_without_quarantine = []
foreach theme : ['containers', 'contract', 'harness', 'kernel', 'pointers', 'process', 'reclaiming',
                 'roots', 'signals', 'threads']
  subdir(theme)
endforeach

# Cases depend on where the optimiser leaves pointers, so the build type must not change these.
# Lazy binding would spill registers onto the stack.
hazard_options = ['optimization=2', 'debug=true']
hazard_flags = declare_dependency(
  compile_args: ['-fno-builtin', '-fomit-frame-pointer'],
  link_args: ['-Wl,-z,now'],
  include_directories: [include_directories('.'), public_includes],
  dependencies: threads)

foreach source : hazard_sources
  name = fs.stem(source)
  program = executable(name, source, dependencies: hazard_flags, override_options: hazard_options)

  plugins = []
  if fs.read(source).contains('CASE_PLUGIN')
    plugins += shared_module(name, source,
      name_prefix: '',
      c_args: '-DCASE_PLUGIN',
      dependencies: hazard_flags,
      override_options: hazard_options)
  endif

  if is_variable('libgcmalloc')
    foreach mode, options : hazard_modes
      if name in (options.contains('reserve=0') ? hazards_needing_quarantine : hazards_without_quarantine)
        continue
      endif
      variables = {'LD_PRELOAD': libgcmalloc.full_path(), 'GCMALLOC_OPTIONS': options}
      if name in hazards_without_cycle
        variables += {'HAZARD_ALLOW_NO_CYCLE': '1'}
      endif
      test(name + '.' + mode, program,
        env: variables,
        depends: [libgcmalloc, plugins],
        suite: ['hazards', fs.name(fs.parent(source)), mode],
        timeout: 60)
    endforeach
  endif
endforeach
