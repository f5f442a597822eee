file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script ${scripts})
	string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" name ${script})
	tare_add_test(explain.${name} ${CMAKE_COMMAND} -E env TARE=$<TARGET_FILE:tare_cli>
		${Python3_EXECUTABLE} -B ${script})
endforeach()

add_executable(explain_fuzz fuzz.c)
target_link_libraries(explain_fuzz PRIVATE test_sanitized)
tare_add_test(explain.fuzz explain_fuzz)
