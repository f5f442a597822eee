# The command. It is linked from the library's objects, since it needs more than the public names.
set(src ${PROJECT_SOURCE_DIR}/src)

file(GLOB program_sources CONFIGURE_DEPENDS ${src}/soft/program/*.c ${src}/soft/program/*.S)
add_library(tare_soft_program OBJECT ${program_sources})
target_include_directories(tare_soft_program PRIVATE ${src}/soft ${src}/soft/program)
target_compile_options(tare_soft_program PRIVATE ${marker_safe_flags})

file(GLOB run_sources CONFIGURE_DEPENDS ${src}/run/*.c)
add_library(tare_run OBJECT ${run_sources})
target_include_directories(tare_run PRIVATE ${PROJECT_SOURCE_DIR}/include ${src}/base
	${src}/count ${src}/count/linux ${src}/soft ${src}/soft/program ${src}/pmu ${src}/ports
	${src}/virtual)

# What the commands share. Each command's folder adds itself.
file(GLOB command_sources CONFIGURE_DEPENDS *.c *.S linux/*.c)
add_library(tare_commands OBJECT ${command_sources})
target_include_directories(tare_commands PRIVATE . ${PROJECT_SOURCE_DIR}/include ${src}/base
	${src}/count ${src}/count/linux ${src}/run ${src}/pmu ${src}/ports ${src}/model
	${JANSSON_INCLUDE_DIR})

tare_add_part(command tare_commands tare_run tare_soft_program)
file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER folders EXCLUDE REGEX "/windows/CMakeLists\\.txt$")
tare_add_folders(${folders})
tare_part_objects(command_objects command)
tare_part_objects(shared_objects library)

# All of the command but its contact with perf_event, for which tests have a stand-in.
add_library(tare_cli_parts INTERFACE)
target_sources(tare_cli_parts INTERFACE ${command_objects} ${shared_objects})
target_link_libraries(tare_cli_parts INTERFACE ${library_needs} ${JANSSON_LIBRARY} m)
target_link_options(tare_cli_parts INTERFACE -pie "LINKER:-z,now,--as-needed")

add_executable(tare_cli $<TARGET_OBJECTS:tare_perf_kernel>)
target_link_libraries(tare_cli PRIVATE tare_cli_parts)
set_target_properties(tare_cli PROPERTIES OUTPUT_NAME tare LINKER_LANGUAGE C)
