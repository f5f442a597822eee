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

set(src ${PROJECT_SOURCE_DIR}/src)
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)

# Link to this for the code that reads users' files and words, compiled again with sanitizers.
# Whatever else a test needs comes from the plain archive.
set(readers base/*.c os/*.c results/*.c symbols/*.c recording/*.c report/*.c explain/*.c model/*.c
	pmu/*.c ports/port_model.c count/options.c count/events/events.c count/ledger/merge.c
	capture/soft/collector/*.c capture/soft/stacks/*.c cli/report*.c bench/harness/analysis.c
	bench/harness/roaming.c bench/harness/settings.c)
list(TRANSFORM readers PREPEND ${src}/)
file(GLOB_RECURSE readers CONFIGURE_DEPENDS ${readers})
list(FILTER readers EXCLUDE REGEX "/src/(.*/windows/|os/linux/(clock|process)\\.c$|pmu/native\\.c$)")
add_library(test_sanitized STATIC ${readers})
target_compile_options(test_sanitized PUBLIC ${sanitizers} PRIVATE -O1 -g1)
# Older sanitizers crash at start when a kernel with wide ASLR places a PIE in their range. And
# without one, static buffers lie where a 32-bit debug store can reach them.
target_link_options(test_sanitized INTERFACE ${sanitizers} -no-pie)
target_include_directories(test_sanitized PUBLIC library ${CMOCKA_INCLUDE_DIR})
target_link_libraries(test_sanitized PUBLIC tare_parts ${tare_command_needs} ${CMOCKA_LIBRARY})

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
	get_filename_component(folder ${suite} DIRECTORY)
	get_filename_component(name ${folder} NAME)
	foreach(kind RUNTIME LIBRARY ARCHIVE)
		set(CMAKE_${kind}_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
	endforeach()
	add_subdirectory(${name})
endforeach()
