# Each folder is an object library that sees only the folders it may use.

# For code that runs with the program's vector registers live and its locks held: no vector
# instructions, and none of the calls that a compiler adds by itself.
set(marker_safe_flags
	-O2 -mgeneral-regs-only -ffreestanding -fno-stack-protector -fno-sanitize=all
	-U_FORTIFY_SOURCE $<$<C_COMPILER_ID:GNU>:-fno-tree-loop-distribute-patterns>)

file(GLOB_RECURSE soft_sources CONFIGURE_DEPENDS soft/*.c soft/*.S)
list(FILTER soft_sources EXCLUDE REGEX "/soft/program/")
add_library(tare_soft OBJECT ${soft_sources})
target_include_directories(tare_soft PRIVATE soft ${ZYDIS_INCLUDE_DIR})
target_compile_options(tare_soft PRIVATE ${marker_safe_flags})

set(marker_sources
	count/backend_clock.c count/markers.c count/tally.c
	count/linux/marker_lead.c count/linux/msr_read.c count/linux/os_clock.c count/linux/os_process.c
	count/linux/perf_kernel.c count/linux/perf_read.c count/linux/tracer_soft.c)
set_source_files_properties(${marker_sources} PROPERTIES COMPILE_OPTIONS "${marker_safe_flags}")

file(GLOB count_sources CONFIGURE_DEPENDS count/*.c count/linux/*.c count/linux/*.S)
list(FILTER count_sources EXCLUDE REGEX "/perf_kernel\\.c$")
add_library(tare_count OBJECT ${count_sources})
# Apart, so that tests can link a stand-in for the kernel in its place.
add_library(tare_perf_kernel OBJECT count/linux/perf_kernel.c)
foreach(target tare_count tare_perf_kernel)
	target_include_directories(${target} PRIVATE ../include count soft pmu ports ${PFM_INCLUDE_DIR})
endforeach()

tare_add_part(library tare_soft tare_count)
file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER folders EXCLUDE REGEX "/cli/CMakeLists\\.txt$")
tare_add_folders(${folders})

tare_part_objects(library_objects library)
list(APPEND library_objects $<TARGET_OBJECTS:tare_perf_kernel>)
get_property(library_parts GLOBAL PROPERTY tare_library_parts)
set(library_needs ${ZYDIS_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})

add_library(tare_shared SHARED ${library_objects})
target_link_libraries(tare_shared PRIVATE ${library_needs})
# Threads and the code cache refer to the library until the process ends, so it is never unloaded.
target_link_options(tare_shared PRIVATE
	"LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libtare.map" "LINKER:-z,now,-z,nodelete")
set_target_properties(tare_shared PROPERTIES
	VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/libtare.map)

# One object with only the tare_ names left global, so that none can clash with the program's.
add_custom_command(OUTPUT tare.o
	COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -o tare.o ${library_objects}
	COMMAND ${CMAKE_OBJCOPY} --localize-hidden tare.o
	DEPENDS ${library_parts} tare_perf_kernel ${library_objects}
	COMMAND_EXPAND_LISTS VERBATIM)
add_library(tare_static STATIC tare.o)
target_link_libraries(tare_static INTERFACE ${library_needs})

foreach(target tare_shared tare_static)
	set_target_properties(${target} PROPERTIES OUTPUT_NAME tare LINKER_LANGUAGE C)
	target_include_directories(${target} INTERFACE
		$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()

add_subdirectory(cli)
