add_executable(results_fuzz fuzz.c)
target_link_libraries(results_fuzz PRIVATE test_sanitized)
tare_add_test(fuzz results_fuzz ${CMAKE_CURRENT_SOURCE_DIR}/saved)

tare_add_python_tests()
