# Each script builds what it boots, since none of it is made with this build's flags.
add_executable(open_msr open_msr.c)
target_link_libraries(open_msr PRIVATE tare_static)

tare_add_python_tests()
