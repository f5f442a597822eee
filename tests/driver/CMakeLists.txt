file(GLOB sources CONFIGURE_DEPENDS ${src}/driver/*.c)
add_executable(driver_dispatcher dispatcher.c model_host.c ${sources})
target_link_libraries(driver_dispatcher PRIVATE test_sanitized)
tare_add_test(dispatcher driver_dispatcher)

tare_add_wine_test(wine test_driver.py)
# While its driver runs, every other program in the prefix would choose that backend.
set_tests_properties(driver.wine PROPERTIES RUN_SERIAL ON)
