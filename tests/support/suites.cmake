# How a folder of tests/ registers its suites. Each is named after the folder, so that NAME in
# soft/engine is soft.engine.NAME. Exit code 77 means skipped.

function(tare_add_test name)
	add_test(NAME ${suite}.${name} COMMAND ${ARGN})
	set_tests_properties(${suite}.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

# Builds NAME.c and any further sources into the target FOLDER_NAME, a suite that uses counting.h.
function(tare_add_region_test name)
	get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
	add_executable(${folder}_${name} ${name}.c ${ARGN})
	target_link_libraries(${folder}_${name} PRIVATE test_counting)
	tare_add_test(${name} ${folder}_${name})
endfunction()

# Makes a suite of each test_NAME.py in the folder. Any arguments are further properties of them.
function(tare_add_python_tests)
	file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
	foreach(script ${scripts})
		string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" name ${script})
		tare_add_test(${name} ${Python3_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/tests/support ${script})
		set_tests_properties(${suite}.${name} PROPERTIES
			ENVIRONMENT TARE_BUILD=${PROJECT_BINARY_DIR} ${ARGN})
	endforeach()
endfunction()
