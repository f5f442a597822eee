# A suite that uses support.wine requires this fixture, which makes the prefix and ends its server.
foreach(action start stop)
	tare_add_test(${action}_wine ${Python3_EXECUTABLE} -B -m support.wine ${action})
	set_tests_properties(windows.${action}_wine PROPERTIES
		ENVIRONMENT "TARE_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests")
endforeach()
set_tests_properties(windows.start_wine PROPERTIES FIXTURES_SETUP wine)
set_tests_properties(windows.stop_wine PROPERTIES FIXTURES_CLEANUP wine)

tare_add_python_tests(FIXTURES_REQUIRED wine)
