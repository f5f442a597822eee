# Sets tare_dependency_includes, and the libraries that libtare and the command each link to.

# Finds a library and its header, or stops with the name of the package to install.
function(tare_require variable library header package)
	find_path(${variable}_INCLUDE_DIR ${header})
	find_library(${variable}_LIBRARY ${library})
	if(NOT ${variable}_INCLUDE_DIR OR NOT ${variable}_LIBRARY)
		message(FATAL_ERROR "${header} or lib${library} is missing; install ${package}")
	endif()
endfunction()

if(WIN32)
	include(cmake/sources.cmake)
	return()
endif()

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
set(tare_library_needs Threads::Threads ${CMAKE_DL_LIBS})
if(TARE_BITS EQUAL 32)
	find_path(PFM_INCLUDE_DIR perfmon/pfmlib.h)
	if(NOT PFM_INCLUDE_DIR)
		message(FATAL_ERROR "perfmon/pfmlib.h is missing; install libpfm4-dev")
	endif()
	set(tare_dependency_includes ${PFM_INCLUDE_DIR})
	return()
endif()

# Only Zydis and Jansson are linked. src/os/lazy_library.h says why the others are not.
tare_require(ZYDIS Zydis Zydis/Zydis.h libzydis-dev)
tare_require(PFM pfm perfmon/pfmlib.h libpfm4-dev)
tare_require(JANSSON jansson jansson.h libjansson-dev)
tare_require(ZSTD zstd zstd.h libzstd-dev)
tare_require(LIBZ z zlib.h zlib1g-dev)
tare_require(LIBELF elf gelf.h libelf-dev)
tare_require(LIBDW dw elfutils/libdw.h libdw-dev)
set(tare_dependency_includes ${ZYDIS_INCLUDE_DIR} ${PFM_INCLUDE_DIR} ${JANSSON_INCLUDE_DIR}
	${ZSTD_INCLUDE_DIR} ${LIBZ_INCLUDE_DIR} ${LIBELF_INCLUDE_DIR} ${LIBDW_INCLUDE_DIR})
list(APPEND tare_library_needs ${ZYDIS_LIBRARY})
set(tare_command_needs ${tare_library_needs} ${JANSSON_LIBRARY} m)
