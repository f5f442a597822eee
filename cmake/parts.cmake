# Each folder of src/ is an object library, and the archive `tare_parts` holds them all. A product
# is what the linker takes from that archive: the library, for one, what its public functions need.

# CMake wants a source for each product, though all of it comes from the archive.
set(nothing ${PROJECT_BINARY_DIR}/nothing.c)
if(NOT EXISTS ${nothing})
	file(TOUCH ${nothing})
endif()

if(WIN32)
	set(tare_platforms windows)
else()
	set(tare_platforms linux linux${TARE_BITS})
endif()

# Adds these folders' sources to the object library of the present folder of src/. After ON come
# the platforms that have them, if not all do. A subfolder named for this platform comes along, and
# a file named *_32.S or *_64.S is only for that width.
function(tare_sources)
	cmake_parse_arguments(PARSE_ARGV 0 given "" "" ON)
	list(JOIN tare_platforms "|" platforms)
	if(given_ON AND NOT ";${given_ON};" MATCHES ";(${platforms});")
		return()
	endif()

	set(patterns "")
	foreach(folder ${given_UNPARSED_ARGUMENTS})
		foreach(platform . ${tare_platforms})
			list(APPEND patterns ${folder}/${platform}/*.[cS])
		endforeach()
	endforeach()
	file(GLOB sources CONFIGURE_DEPENDS ${patterns})
	math(EXPR other_bits "96 - ${TARE_BITS}")
	list(FILTER sources EXCLUDE REGEX "_${other_bits}\\.S$")
	list(TRANSFORM sources REPLACE "(/\\.)+/" "/")
	tare_source_files(${sources})
endfunction()

function(tare_source_files)
	get_filename_component(name ${CMAKE_CURRENT_SOURCE_DIR} NAME)
	if(NOT TARGET tare_${name}_part)
		add_library(tare_${name}_part OBJECT)
		target_link_libraries(tare_${name}_part PRIVATE tare_internal)
		add_dependencies(tare_${name}_part tare_layers)
		set_property(GLOBAL APPEND PROPERTY tare_parts tare_${name}_part)
	endif()
	target_sources(tare_${name}_part PRIVATE ${ARGN})
endfunction()

# Gives marker_safe_flags to the C files that these patterns match.
function(tare_marker_safe)
	file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
	set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS ${marker_safe_flags})
	set_property(GLOBAL APPEND PROPERTY tare_marker_safe_sources ${sources})
endfunction()

# Adds the folder of each of these CMakeLists.txt files.
function(tare_add_folders)
	foreach(file ${ARGN})
		get_filename_component(folder ${file} DIRECTORY)
		add_subdirectory(${folder})
	endforeach()
endfunction()

# In a build for another platform, adds each subfolder in tests/ that is named for it.
function(tare_add_test_programs platform)
	foreach(kind RUNTIME LIBRARY ARCHIVE)
		set(CMAKE_${kind}_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
	endforeach()
	set(tests ${PROJECT_SOURCE_DIR}/tests)
	file(GLOB_RECURSE folders CONFIGURE_DEPENDS RELATIVE ${tests} ${tests}/CMakeLists.txt)
	list(FILTER folders INCLUDE REGEX "/${platform}/")
	list(TRANSFORM folders PREPEND ${tests}/)
	tare_add_folders(${folders})
endfunction()
