# The whole build for 32-bit Linux: the library, with the perf and step backends.
set(src ${PROJECT_SOURCE_DIR}/src)
find_path(PFM_INCLUDE_DIR perfmon/pfmlib.h)
if(NOT PFM_INCLUDE_DIR)
	message(FATAL_ERROR "perfmon/pfmlib.h is missing; install libpfm4-dev")
endif()
# The helpers that find the GOT become this object's own, like every other hidden name.
set(partial_link_flags -m32 -Wl,--force-group-allocation)
add_compile_options(${i386_flags})
add_compile_definitions(_FILE_OFFSET_BITS=64)

file(GLOB count_sources CONFIGURE_DEPENDS ${src}/base/*.c ${src}/count/*.c ${src}/count/step/*.c
	${src}/count/step/*_32.S ${src}/count/linux32/*.c ${src}/count/linux/os_*.c
	${src}/count/linux/*perf*.c ${src}/count/linux/bind_markers.c
	${src}/count/linux/model_events.c)
file(GLOB marker_sources CONFIGURE_DEPENDS ${src}/count/step/*.c ${src}/count/linux32/*.c)
list(TRANSFORM portable_marker_sources PREPEND ${src}/)
foreach(name os_clock os_process perf_kernel perf_read)
	list(APPEND marker_sources ${src}/count/linux/${name}.c)
endforeach()
set_source_files_properties(${marker_sources} ${portable_marker_sources}
	PROPERTIES COMPILE_OPTIONS "${marker_safe_flags}")
list(FILTER count_sources EXCLUDE REGEX "/perf_kernel\\.c$")
add_library(tare_count OBJECT ${count_sources})
add_library(tare_perf_kernel OBJECT ${src}/count/linux/perf_kernel.c)
foreach(target tare_count tare_perf_kernel)
	target_include_directories(${target} PRIVATE include ${src}/base ${src}/count
		${src}/count/linux ${src}/count/step ${src}/soft ${src}/pmu ${PFM_INCLUDE_DIR})
endforeach()

add_subdirectory(src/pmu)
add_subdirectory(src/bench)
tare_add_part(library tare_count)
tare_add_linux_libraries(Threads::Threads ${CMAKE_DL_LIBS})
if(TARE_INSTALL)
	include(cmake/install.cmake)
endif()

if(TARE_TESTS)
	tare_add_test_programs(linux32)
endif()
