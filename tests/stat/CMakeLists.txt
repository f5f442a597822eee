add_executable(uses_regions uses_regions.c)
target_link_libraries(uses_regions PRIVATE tare_static)
add_executable(many_names many_names.c)
target_link_libraries(many_names PRIVATE tare_shared Threads::Threads)

tare_add_python_tests()
