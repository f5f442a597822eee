# A suite that uses support.wine requires this fixture, which makes the prefix and ends its server.
foreach(action start stop)
	tare_add_test(${action}_wine ${Python3_EXECUTABLE} -B -m support.wine ${action})
	set_tests_properties(windows.${action}_wine PROPERTIES
		ENVIRONMENT "TARE_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests")
endforeach()
set_tests_properties(windows.start_wine PROPERTIES FIXTURES_SETUP wine)
set_tests_properties(windows.stop_wine PROPERTIES FIXTURES_CLEANUP wine)

tare_add_python_tests(FIXTURES_REQUIRED wine)

set(json ${PROJECT_SOURCE_DIR}/src/cli/windows/json)
file(GLOB json_sources CONFIGURE_DEPENDS ${json}/*.c)
add_executable(json_own json_echo.c ${json_sources})
target_include_directories(json_own PRIVATE ${json})
target_compile_options(json_own PRIVATE ${sanitizers})
set_target_properties(json_own PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_link_options(json_own PRIVATE ${sanitizers} -no-pie)
add_executable(json_real json_echo.c)
target_link_libraries(json_real PRIVATE ${JANSSON_LIBRARY})
tare_add_test(json ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/compare_json.py
	$<TARGET_FILE:json_own> $<TARGET_FILE:json_real>)
