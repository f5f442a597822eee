# The library and the command, with models in a shared file in place of /dev/cpu/N/msr.
add_library(msr_stand_in OBJECT stand_in.c)
target_link_libraries(msr_stand_in PUBLIC tare_internal)
target_compile_options(msr_stand_in PRIVATE
	-O2 -mgeneral-regs-only -fno-stack-protector -fno-sanitize=all)
target_link_options(msr_stand_in INTERFACE "LINKER:--wrap=dev_cpu_open,-z,now")

add_executable(msr_regions test_regions.c)
target_link_libraries(msr_regions PRIVATE msr_stand_in tare_library_parts ${CMOCKA_LIBRARY})
tare_add_test(regions msr_regions)

add_executable(msr_tare ${nothing})
target_link_libraries(msr_tare PRIVATE msr_stand_in tare_cli_parts)
add_executable(msr_machine machine.c)
target_link_libraries(msr_machine PRIVATE msr_stand_in tare_parts)
tare_add_python_tests()
