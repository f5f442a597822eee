foreach(kind tare static)
	add_executable(step_${kind} step.c ../checks.c ../counting.c)
	target_include_directories(step_${kind} PRIVATE ..)
	target_compile_options(step_${kind} PRIVATE -O2 -fno-stack-protector)
	target_link_libraries(step_${kind} PRIVATE tare::${kind} Threads::Threads)
endforeach()

tare_part_objects(library_objects library)
set(stand_in ${PROJECT_SOURCE_DIR}/tests/perf/stand_in.c)
add_executable(perf_stepped perf.c ../checks.c ${stand_in} ${library_objects})
target_include_directories(perf_stepped PRIVATE .. ../../perf ${PROJECT_SOURCE_DIR}/include
	${PROJECT_SOURCE_DIR}/src/count/linux ${PROJECT_SOURCE_DIR}/src/count/step)
target_compile_options(perf_stepped PRIVATE -O2)
target_link_libraries(perf_stepped PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(perf_stepped PRIVATE "LINKER:-z,now")
set_source_files_properties(${stand_in} PROPERTIES COMPILE_OPTIONS "-mgeneral-regs-only;-Wno-sign-conversion"
	COMPILE_DEFINITIONS "REG_RIP=REG_EIP;REG_RAX=REG_EAX;REG_RCX=REG_ECX;REG_RDX=REG_EDX")
