# Built here so that they are linted. tests/install builds them against an installed tree.
executable('interpreter', 'interpreter.c', dependencies: gcmalloc_dep)
executable('frame_loop', 'frame_loop.cpp', dependencies: gcmalloc_dep)
