# The folders mirror those of src/. Only compatibility, kernel, linux32, project, stress and windows
# test the whole product, and support has what several folders share.
enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
tare_require(CMOCKA cmocka cmocka.h libcmocka-dev)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_package(ZLIB REQUIRED)

include(support/suites.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/wine.cmake)

set(src ${PROJECT_SOURCE_DIR}/src)
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)

# Link to this for the code that reads users' files and words, compiled again with sanitizers.
# Whatever else a test needs comes from the plain archive.
set(readers base/*.c os/*.c results/*.c symbols/*.c recording/*.c report/*.c explain/*.c model/*.c
	pmu/*.c ports/port_model.c count/options.c count/events/events.c count/ledger/sum.c count/ledger/percentiles.c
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
target_include_directories(test_sanitized PUBLIC support ${CMOCKA_INCLUDE_DIR})
target_link_libraries(test_sanitized PUBLIC tare_parts ${tare_command_needs} ${CMOCKA_LIBRARY})

# A subfolder that is named for a platform belongs to the build for that platform.
file(GLOB_RECURSE folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CMakeLists.txt)
list(FILTER folders EXCLUDE REGEX "^CMakeLists|/(windows|linux32)/")
list(TRANSFORM folders REPLACE "/CMakeLists.txt" "")
foreach(folder ${folders})
	string(REPLACE / . suite ${folder})
	foreach(kind RUNTIME LIBRARY ARCHIVE)
		set(CMAKE_${kind}_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
	endforeach()
	add_subdirectory(${folder})
endforeach()
