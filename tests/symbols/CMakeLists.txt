add_executable(symbols_unwinding unwinding.c)
target_link_libraries(symbols_unwinding PRIVATE test_sanitized)
tare_add_test(unwinding symbols_unwinding)

tare_add_python_tests()
