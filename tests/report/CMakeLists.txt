add_executable(report_sanitized sanitized.c)
target_link_libraries(report_sanitized PRIVATE test_sanitized)

add_executable(report_forge forge.c)
target_link_libraries(report_forge PRIVATE tare_parts ${tare_command_needs})

file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script ${scripts})
	string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" name ${script})
	tare_add_test(report.${name} ${CMAKE_COMMAND} -E env
		TARE=$<TARGET_FILE:tare_cli> LIBRARY=$<TARGET_FILE:tare_shared>
		SANITIZED=$<TARGET_FILE:report_sanitized> FORGE=$<TARGET_FILE:report_forge>
		${Python3_EXECUTABLE} -B ${script})
endforeach()
