# Each folder is an object library that sees only the folders it may use.

tare_require(ZYDIS Zydis Zydis/Zydis.h libzydis-dev)
tare_require(PFM pfm perfmon/pfmlib.h libpfm4-dev)
tare_require(JANSSON jansson jansson.h libjansson-dev)

file(GLOB_RECURSE soft_sources CONFIGURE_DEPENDS soft/*.c soft/*.S)
list(FILTER soft_sources EXCLUDE REGEX "/soft/program/")
add_library(tare_soft OBJECT ${soft_sources})
target_include_directories(tare_soft PRIVATE soft ${ZYDIS_INCLUDE_DIR})
target_compile_options(tare_soft PRIVATE ${marker_safe_flags})

set(marker_sources
	${portable_marker_sources}
	count/linux/marker_lead.c count/linux/msr_read.c count/linux/os_clock.c count/linux/os_process.c
	count/linux/perf_kernel.c count/linux/perf_read.c count/linux/tracer_signals.c
	count/linux/tracer_soft.c count/linux/with_soft.c)
set_source_files_properties(${marker_sources} PROPERTIES COMPILE_OPTIONS "${marker_safe_flags}")

file(GLOB count_sources CONFIGURE_DEPENDS base/*.c count/*.c count/linux/*.c count/linux/*.S)
list(FILTER count_sources EXCLUDE REGEX "/perf_kernel\\.c$")
add_library(tare_count OBJECT ${count_sources})
# Apart, so that tests can link a stand-in for the kernel in its place.
add_library(tare_perf_kernel OBJECT count/linux/perf_kernel.c)
foreach(target tare_count tare_perf_kernel)
	target_include_directories(${target} PRIVATE
		../include base count soft pmu ports ${PFM_INCLUDE_DIR})
endforeach()

tare_add_part(library tare_soft tare_count)
file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER folders EXCLUDE REGEX "/cli/CMakeLists\\.txt$")
tare_add_folders(${folders})

set(library_needs ${ZYDIS_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})
tare_add_linux_libraries(${library_needs})

add_subdirectory(cli)
