if(NOT TARGET tare_linux32)
	tare_add_test(library sh -c "echo 'skipped: gcc-multilib is not installed'$<SEMICOLON> exit 77")
	return()
endif()
foreach(kind tare static)
	tare_add_test(step_${kind} ${PROJECT_BINARY_DIR}/linux32/tests/step_${kind})
endforeach()
tare_add_test(compilers ${CMAKE_COMMAND} -E env TARE_BUILD=${PROJECT_BINARY_DIR}
	PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support
	${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_compilers.py)
tare_add_test(perf ${PROJECT_BINARY_DIR}/linux32/tests/perf_stepped)
