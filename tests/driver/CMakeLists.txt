# The dispatcher and the core are compiled again, with sanitizers.
set(src ${PROJECT_SOURCE_DIR}/src)
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
file(GLOB sources CONFIGURE_DEPENDS ${src}/driver/*.c ${src}/pmu/*.c)
add_executable(driver_dispatcher dispatcher.c model_host.c ${src}/ports/port_model.c ${sources}
	$<TARGET_OBJECTS:tare_model>)
target_include_directories(driver_dispatcher PRIVATE
	${src}/driver ${src}/pmu ${src}/model ${src}/ports ${CMOCKA_INCLUDE_DIR})
target_compile_options(driver_dispatcher PRIVATE ${sanitizers})
set_target_properties(driver_dispatcher PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_link_options(driver_dispatcher PRIVATE ${sanitizers} -no-pie)
target_link_libraries(driver_dispatcher PRIVATE ${CMOCKA_LIBRARY})
tare_add_test(driver.dispatcher driver_dispatcher)

tare_add_wine_test(driver.wine test_driver.py)
# While its driver runs, every other program in the prefix would choose that backend.
set_tests_properties(driver.wine PROPERTIES RUN_SERIAL ON)
