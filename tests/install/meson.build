# The routes compile their own copies. This one is for the warnings and the linter.
executable('uses-libc-only', 'uses_libc_only.c')

install_routes = ['pkg_config', 'as_needed', 'static', 'cmake', 'subproject', 'indirect',
                  'command', 'manual', 'w3m', 'deb']
foreach route : install_routes
  test('install.' + route, find_program('run'),
    args: [route, meson.project_build_root()],
    env: {'CC': ' '.join(cc.cmd_array()), 'CXX': ' '.join(cxx.cmd_array())},
    suite: 'install',
    priority: route == 'subproject' ? 1 : 0,  # It compiles the library, so it starts first.
    timeout: 900)
endforeach
