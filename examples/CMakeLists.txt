cmake_minimum_required(VERSION 4.4)
project(gcmalloc_examples C CXX)

find_package(gcmalloc 0.1 REQUIRED)

add_executable(interpreter interpreter.c)
target_link_libraries(interpreter PRIVATE gcmalloc::gcmalloc)

add_executable(interpreter_static interpreter.c)
target_link_libraries(interpreter_static PRIVATE gcmalloc::static)

add_executable(frame_loop frame_loop.cpp)
target_compile_features(frame_loop PRIVATE cxx_std_23)
target_link_libraries(frame_loop PRIVATE gcmalloc::gcmalloc)
