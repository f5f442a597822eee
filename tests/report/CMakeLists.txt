set(src ${PROJECT_SOURCE_DIR}/src)

tare_part_objects(command_objects command)
tare_part_objects(library_objects library)
add_library(report_plain_parts STATIC
	${command_objects} ${library_objects} $<TARGET_OBJECTS:tare_perf_kernel>)
set_target_properties(report_plain_parts PROPERTIES LINKER_LANGUAGE C)
target_link_libraries(report_plain_parts PUBLIC tare_profile_headers
	${ZYDIS_LIBRARY} ${JANSSON_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS} m)

# The command again, with sanitizers. Whatever else it needs comes from the archive.
file(GLOB sources CONFIGURE_DEPENDS
	${src}/cli/report/*.c ${src}/profile/report/*.c ${src}/profile/symbols*.c)
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
add_executable(report_sanitized sanitized.c ${sources})
target_include_directories(report_sanitized PRIVATE
	${src}/cli ${src}/profile/report ${ZYDIS_INCLUDE_DIR} ${JANSSON_INCLUDE_DIR})
target_compile_options(report_sanitized PRIVATE ${sanitizers} -O0 -g1)
set_target_properties(report_sanitized PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_link_options(report_sanitized PRIVATE ${sanitizers} -no-pie)
target_link_libraries(report_sanitized PRIVATE report_plain_parts)

add_executable(report_forge forge.c)
target_link_libraries(report_forge PRIVATE report_plain_parts)

file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script ${scripts})
	string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" name ${script})
	tare_add_test(report.${name} ${CMAKE_COMMAND} -E env
		TARE=$<TARGET_FILE:tare_cli> LIBRARY=$<TARGET_FILE:tare_shared>
		SANITIZED=$<TARGET_FILE:report_sanitized> FORGE=$<TARGET_FILE:report_forge>
		${Python3_EXECUTABLE} -B ${script})
endforeach()
