foreach(name registers counting branches dumps real_dumps)
	add_executable(model_${name} ${name}.c)
	target_link_libraries(model_${name} PRIVATE test_sanitized)
	tare_add_test(${name} model_${name})
endforeach()

tare_add_python_tests()
