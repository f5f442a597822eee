foreach(name kernel_events hardware)
	add_executable(perf_${name} test_${name}.c)
	target_link_libraries(perf_${name} PRIVATE tare_shared ${CMOCKA_LIBRARY})
	tare_add_test(${name} perf_${name})
endforeach()
tare_add_test(kernel_events_unprivileged perf_kernel_events unprivileged)

# Markers call it, so like the file that it replaces it may touch no vector register.
add_library(perf_stand_in_kernel OBJECT stand_in.c)
target_compile_options(perf_stand_in_kernel PRIVATE -O2 -mgeneral-regs-only -fno-sanitize=all)
target_link_libraries(perf_stand_in_kernel PUBLIC tare_internal)

foreach(name stand_in stepped hybrid_names)
	add_executable(perf_${name} test_${name}.c)
	target_link_libraries(perf_${name} PRIVATE
		perf_stand_in_kernel tare_library_parts ${CMOCKA_LIBRARY})
	target_link_options(perf_${name} PRIVATE "LINKER:-z,now")
	tare_add_test(${name} perf_${name})
endforeach()

# Loaded before tare asks for the real one, which may be too old to know a hybrid processor.
add_library(hybrid_libpfm SHARED hybrid_libpfm.c)
target_include_directories(hybrid_libpfm PRIVATE ${PFM_INCLUDE_DIR})
set_target_properties(hybrid_libpfm PROPERTIES OUTPUT_NAME pfm SOVERSION 4
	C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY hybrid)
target_link_libraries(perf_hybrid_names PRIVATE -Wl,--no-as-needed hybrid_libpfm)

# A copy of the command, for the command's tests.
add_executable(tare_on_stand_in stand_in_from_environment.c)
target_link_libraries(tare_on_stand_in PRIVATE perf_stand_in_kernel tare_cli_parts)
