# Each script builds what it boots, since none of it is made with this build's flags.
add_executable(open_msr open_msr.c)
target_link_libraries(open_msr PRIVATE tare_static)

foreach(name bare_metal linux_guest)
	tare_add_test(${name} ${CMAKE_COMMAND} -E env
		WORK=${CMAKE_CURRENT_BINARY_DIR}/${name} GUEST=${PROJECT_BINARY_DIR}/guest
		TARE=$<TARGET_FILE:tare_cli> OPEN_MSR=$<TARGET_FILE:open_msr>
		${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
endforeach()
