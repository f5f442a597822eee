cmake_minimum_required(VERSION 3.16)

file(STRINGS include/tare.h version_line REGEX "define TARE_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(tare VERSION ${version} LANGUAGES C ASM)

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
	set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The kind of build" FORCE)
endif()
option(TARE_WERROR "Treat warnings as errors" OFF)
option(TARE_EXAMPLES "Build the examples, which need zlib" OFF)
option(TARE_TESTS "Build the tests, which need cmocka, zlib, C++ and Python" OFF)
option(TARE_BENCHMARKS "Build the benchmarks, which need zlib and PAPI" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
foreach(kind RUNTIME LIBRARY ARCHIVE)
	set(CMAKE_${kind}_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()

add_compile_definitions(_GNU_SOURCE)
add_compile_options(
	-Wall -Wextra -Wshadow -Wconversion -Wundef -Wvla -Wformat=2 -Wwrite-strings
	"$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
	$<$<BOOL:${TARE_WERROR}>:-Werror>)

include(cmake/dependencies.cmake)
include(cmake/parts.cmake)
include(cmake/flags.cmake)
if(WIN32)
	include(cmake/windows.cmake)
	return()
elseif(CMAKE_SIZEOF_VOID_P EQUAL 4)
	include(cmake/linux32.cmake)
	return()
endif()
add_subdirectory(src)
include(cmake/install.cmake)

# What a plain `make` builds, even in a folder that is also set up for tests.
add_custom_target(tare_products)
add_dependencies(tare_products tare_shared tare_static)
if(TARGET tare_cli)
	add_dependencies(tare_products tare_cli)
endif()

if(TARE_EXAMPLES)
	add_subdirectory(examples)
endif()
if(TARE_TESTS)
	enable_testing()
	add_subdirectory(tests)
endif()
if(TARE_BENCHMARKS)
	add_subdirectory(benchmarks)
endif()
