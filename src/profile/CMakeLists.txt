# Files here that are named recording_*, library_* or symbols* go into the library, but for the
# reader. The rest go only into the command. A folder below this one has its own CMakeLists.txt.
set(src ${PROJECT_SOURCE_DIR}/src)
find_path(ZSTD_INCLUDE_DIR zstd.h)
find_path(LIBDW_INCLUDE_DIR elfutils/libdw.h)
if(NOT ZSTD_INCLUDE_DIR OR NOT LIBDW_INCLUDE_DIR)
	message(FATAL_ERROR "zstd.h or elfutils/libdw.h is missing; install libzstd-dev and libdw-dev")
endif()

# Link to this for the include paths of src/profile/.
add_library(tare_profile_headers INTERFACE)
target_include_directories(tare_profile_headers INTERFACE ${PROJECT_SOURCE_DIR}/include
	${src}/profile ${src}/base ${src}/count ${src}/count/linux ${src}/soft
	${src}/soft/program ${src}/run)

file(GLOB command_sources CONFIGURE_DEPENDS *.c)
file(GLOB library_sources CONFIGURE_DEPENDS recording_*.c library_*.c symbols*.c)
list(FILTER library_sources EXCLUDE REGEX "/recording_read[a-z_]*\\.c$")
list(REMOVE_ITEM command_sources ${library_sources})

foreach(product library command)
	add_library(tare_profile_${product} OBJECT ${${product}_sources})
	target_link_libraries(tare_profile_${product} PRIVATE tare_profile_headers)
	target_include_directories(tare_profile_${product} PRIVATE ${ZSTD_INCLUDE_DIR} ${LIBDW_INCLUDE_DIR})
	tare_add_part(${product} tare_profile_${product})
endforeach()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
tare_add_folders(${folders})
