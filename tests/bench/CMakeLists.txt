add_library(bench_bodies SHARED bodies.c known_bodies.S cxx_bodies.cpp)
target_compile_options(bench_bodies PRIVATE -O2 -fvisibility=default)
set_target_properties(bench_bodies PROPERTIES C_VISIBILITY_PRESET default)

add_executable(bench_harness harness.c known_bodies.S)
target_link_libraries(bench_harness PRIVATE tare_shared ${CMOCKA_LIBRARY} m)
tare_add_test(bench.harness bench_harness)

foreach(name rules fuzz)
	add_executable(bench_${name} ${name}.c)
	target_link_libraries(bench_${name} PRIVATE test_sanitized)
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
