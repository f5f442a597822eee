# The library and the command, with models in a shared file in place of /dev/cpu/N/msr.
set(src ${PROJECT_SOURCE_DIR}/src)
add_library(msr_stand_in OBJECT stand_in.c)
target_include_directories(msr_stand_in PUBLIC
	${PROJECT_SOURCE_DIR}/include ${src}/pmu ${src}/model ${src}/ports ${CMOCKA_INCLUDE_DIR})
target_compile_options(msr_stand_in PRIVATE
	-O2 -mgeneral-regs-only -fno-stack-protector -fno-sanitize=all)
target_link_options(msr_stand_in INTERFACE "LINKER:--wrap=dev_cpu_open,-z,now")

tare_part_objects(library_objects library)
set(with_model $<TARGET_OBJECTS:tare_model>)
add_executable(msr_regions test_regions.c
	${library_objects} ${with_model} $<TARGET_OBJECTS:tare_perf_kernel>)
target_link_libraries(msr_regions PRIVATE
	msr_stand_in ${CMOCKA_LIBRARY} ${ZYDIS_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})
tare_add_test(msr.regions msr_regions)

add_executable(msr_tare $<TARGET_OBJECTS:tare_perf_kernel>)
target_link_libraries(msr_tare PRIVATE msr_stand_in tare_cli_parts)
set_target_properties(msr_tare PROPERTIES LINKER_LANGUAGE C)
add_executable(msr_machine machine.c ${with_model})
target_link_libraries(msr_machine PRIVATE msr_stand_in)
tare_add_test(msr.stat ${CMAKE_COMMAND} -E env
	TARE=$<TARGET_FILE:msr_tare> MACHINE=$<TARGET_FILE:msr_machine>
	${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_stat.py)
