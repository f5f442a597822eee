set(src ${PROJECT_SOURCE_DIR}/src)

add_library(bench_bodies SHARED bodies.c known_bodies.S cxx_bodies.cpp)
target_compile_options(bench_bodies PRIVATE -O2 -fvisibility=default)
set_target_properties(bench_bodies PROPERTIES C_VISIBILITY_PRESET default)

add_executable(bench_harness harness.c known_bodies.S)
target_link_libraries(bench_harness PRIVATE tare_shared ${CMOCKA_LIBRARY} m)
tare_add_test(bench.harness bench_harness)

# These are compiled again with sanitizers, as in tests/parsers, whose archive has the rest.
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
file(GLOB readers ${src}/cli/compare/*.c)
list(FILTER readers EXCLUDE REGEX "(_command|/folders)\\.c$")
add_executable(bench_rules rules.c ${src}/bench/analysis.c ${src}/bench/roaming.c
	${src}/bench/statistics.c)
add_executable(bench_fuzz fuzz.c ${readers} ${src}/cli/document.c ${src}/cli/output.c
	${src}/cli/json_file.c ${src}/cli/linux/streams.c
	${src}/bench/numbers.c ${src}/bench/settings.c ${src}/base/text_table.c)
foreach(name rules fuzz)
	target_include_directories(bench_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include
		${src}/base ${src}/bench ${src}/count ${src}/cli ${src}/cli/compare)
	target_compile_options(bench_${name} PRIVATE ${sanitizers})
	set_target_properties(bench_${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
	target_link_options(bench_${name} PRIVATE ${sanitizers} -no-pie)
	target_link_libraries(bench_${name} PRIVATE
		test_unsanitized ${CMOCKA_LIBRARY} ${JANSSON_LIBRARY} m)
	tare_add_test(bench.${name} bench_${name} ${CMAKE_CURRENT_SOURCE_DIR}/saved)
endforeach()

file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script ${scripts})
	string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" name ${script})
	tare_add_test(bench.${name} ${CMAKE_COMMAND} -E env
		PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli TARE=$<TARGET_FILE:tare_cli>
		TARE_ON_STAND_IN=$<TARGET_FILE:tare_on_stand_in>
		HELPERS=$<TARGET_FILE_DIR:bench_bodies> ${Python3_EXECUTABLE} -B ${script})
endforeach()
