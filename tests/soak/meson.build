# The soak compiles its own copies. These put the sources before the warnings and the linter.
executable('leaking-server', 'leaking_server.c', dependencies: threads)
executable('with-container-filter', 'with_container_filter.c')
