# Every folder here with a CMakeLists.txt is a suite.
enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
tare_require(CMOCKA cmocka cmocka.h libcmocka-dev)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_package(ZLIB REQUIRED)

# Adds a test for which exit code 77 means skipped.
function(tare_add_test name)
	add_test(NAME ${name} COMMAND ${ARGN})
	set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

include(${PROJECT_SOURCE_DIR}/cmake/wine.cmake)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
	get_filename_component(folder ${suite} DIRECTORY)
	get_filename_component(name ${folder} NAME)
	foreach(kind RUNTIME LIBRARY ARCHIVE)
		set(CMAKE_${kind}_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
	endforeach()
	add_subdirectory(${name})
endforeach()
