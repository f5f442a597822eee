add_library(bench_bodies SHARED bodies.c known_bodies.S cxx_bodies.cpp)
target_compile_options(bench_bodies PRIVATE -O2 -fvisibility=default)
set_target_properties(bench_bodies PROPERTIES C_VISIBILITY_PRESET default)

add_executable(bench_harness harness.c known_bodies.S)
target_link_libraries(bench_harness PRIVATE tare_shared ${CMOCKA_LIBRARY} m)
tare_add_test(harness bench_harness)

add_executable(bench_rules rules.c)
target_link_libraries(bench_rules PRIVATE test_sanitized)
tare_add_test(rules bench_rules)

tare_add_python_tests()
