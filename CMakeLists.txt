cmake_minimum_required(VERSION 3.16)

project(tare LANGUAGES C ASM)

# Given to project(), it would become the version of an outer project that has none.
file(STRINGS include/tare.h version_line REGEX "define TARE_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" PROJECT_VERSION "${version_line}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/tare.h)

# Inside another project, tare changes nothing outside its own folders.
if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
	set(is_top_level ON)
	set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
	if(NOT CMAKE_BUILD_TYPE)
		set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The kind of build" FORCE)
	endif()
else()
	set(is_top_level OFF)
	add_compile_options($<$<CONFIG:>:-O2>)
endif()
option(TARE_INSTALL "Add rules that install tare" ${is_top_level})
option(TARE_WERROR "Treat warnings as errors" OFF)
option(TARE_EXAMPLES "Build the examples, which need zlib" OFF)
option(TARE_TESTS "Build the tests, which need cmocka, zlib, C++ and Python" OFF)
option(TARE_BENCHMARKS "Build the benchmarks, which need zlib and PAPI" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Some files must keep their own flags and static names, whatever an outer project prefers.
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_UNITY_BUILD OFF)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
foreach(configuration DEBUG RELEASE RELWITHDEBINFO MINSIZEREL)
	set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_${configuration} OFF)
endforeach()
if(NOT is_top_level OR CMAKE_C_FLAGS MATCHES -flto)
	add_compile_options(-fno-lto)
endif()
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
add_executable(tare::command ALIAS tare_cli)

# What a plain `make` builds, even in a folder that is also set up for tests.
add_custom_target(tare_products)
add_dependencies(tare_products tare_shared tare_static tare_cli)

if(TARE_INSTALL)
	include(cmake/install.cmake)
	include(cmake/install_command.cmake)
endif()
if(is_top_level AND TARE_INSTALL)
	include(cmake/packages.cmake)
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
