# What has been released keeps working. pins.py and store.py say how to add a release.
foreach(name flags pins stored)
	tare_add_test(compatibility.${name} ${CMAKE_COMMAND} -E env TARE_BUILD=${PROJECT_BINARY_DIR}
		PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/project
		${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
endforeach()
