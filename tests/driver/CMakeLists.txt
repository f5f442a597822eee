file(GLOB sources CONFIGURE_DEPENDS ${src}/driver/*.c)
add_executable(driver_dispatcher dispatcher.c model_host.c ${sources})
target_link_libraries(driver_dispatcher PRIVATE test_sanitized)
tare_add_test(dispatcher driver_dispatcher)

# While its driver runs, every other program in the prefix would choose that backend.
tare_add_python_tests(FIXTURES_REQUIRED wine RUN_SERIAL ON)
