add_executable(uses_regions uses_regions.c)
target_link_libraries(uses_regions PRIVATE tare_static)
add_executable(many_names many_names.c)
target_link_libraries(many_names PRIVATE tare_shared Threads::Threads)

file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script ${scripts})
	string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" name ${script})
	tare_add_test(cli.${name} ${CMAKE_COMMAND} -E env
		TARE=$<TARGET_FILE:tare_cli> TARE_ON_STAND_IN=$<TARGET_FILE:tare_on_stand_in>
		HELPERS=$<TARGET_FILE_DIR:uses_regions> WITHOUT_PERF=$<TARGET_FILE:without_perf>
		${Python3_EXECUTABLE} -B ${script})
endforeach()
