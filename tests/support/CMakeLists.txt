add_library(test_counting STATIC counting.c)
target_include_directories(test_counting PUBLIC . ${CMOCKA_INCLUDE_DIR})
target_link_libraries(test_counting PUBLIC tare::tare ${CMOCKA_LIBRARY} Threads::Threads)
# Expected counts assume that the compiler adds nothing of its own between two markers.
target_compile_options(test_counting PUBLIC -O2 -fno-stack-protector)

add_executable(without_perf without_perf.c)
