# Programs that use counters, and need `tare run` to have any.
find_path(PAPI_INCLUDE_DIR papi.h)
find_library(PAPI_LIBRARY papi)
add_compile_options(-g -O2 -fno-stack-protector)

add_executable(run_core core.c ${src}/pmu/native.c)
target_link_libraries(run_core PRIVATE tare_parts)
add_executable(run_library library.c)
target_link_libraries(run_library PRIVATE tare::tare)
add_executable(run_faults faults.c)
foreach(name perf_event registers)
	add_executable(run_${name} ${name}.c)
	target_link_libraries(run_${name} PRIVATE ${CMOCKA_LIBRARY} Threads::Threads)
	tare_add_test(run.${name} $<TARGET_FILE:tare_cli> run --cpu skylake -- $<TARGET_FILE:run_${name}>)
endforeach()
if(PAPI_INCLUDE_DIR AND PAPI_LIBRARY)
	add_executable(run_papi papi.c)
	target_include_directories(run_papi PRIVATE ${PAPI_INCLUDE_DIR})
	target_link_libraries(run_papi PRIVATE ${PAPI_LIBRARY})
endif()

tare_add_test(run.command ${CMAKE_COMMAND} -E env
	TARE=$<TARGET_FILE:tare_cli> TARE_ON_STAND_IN= HELPERS=$<TARGET_FILE_DIR:run_core>
	PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/../cli
	${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_run.py)
