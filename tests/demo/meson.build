leaking_logger = executable('leaking-logger', 'leaking_logger.c')

if is_variable('libgcmalloc')
  test('demo', find_program('compare'), args: [gcmalloc_cli, leaking_logger], depends: libgcmalloc)
endif
