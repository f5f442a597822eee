foreach(name registers counting branches dumps real_dumps)
	add_executable(model_${name} ${name}.c)
	target_link_libraries(model_${name} PRIVATE test_sanitized)
	tare_add_test(${name} model_${name})
endforeach()

tare_add_test(freestanding ${Python3_EXECUTABLE} -B
	${CMAKE_CURRENT_SOURCE_DIR}/test_freestanding.py ${PROJECT_SOURCE_DIR}/src/model)
