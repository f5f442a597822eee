# A copy of the command with a scripted kernel behind its rings.
set(contacts cpus has_bts open redirect map wait disable read)
list(TRANSFORM contacts PREPEND "LINKER:--wrap=ring_kernel_")
set(perf ../../count/backends/perf)
add_executable(tare_on_rings ring_stand_in.c ${perf}/stand_in_from_environment.c)
target_include_directories(tare_on_rings PRIVATE ${perf})
target_link_libraries(tare_on_rings PRIVATE perf_stand_in_kernel tare_cli_parts)
target_link_options(tare_on_rings PRIVATE ${contacts})

set_target_properties(tare_on_rings PROPERTIES RUNTIME_OUTPUT_DIRECTORY ..)

tare_add_python_tests()
