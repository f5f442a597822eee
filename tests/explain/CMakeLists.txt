tare_add_python_tests()

add_executable(explain_fuzz fuzz.c)
target_link_libraries(explain_fuzz PRIVATE test_sanitized)
tare_add_test(fuzz explain_fuzz)
