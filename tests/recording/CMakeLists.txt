add_library(recording_examples STATIC examples.c)
target_link_libraries(recording_examples PUBLIC test_sanitized)
foreach(name round_trip fuzz read_back unwinding)
	add_executable(recording_${name} ${name}.c)
	target_link_libraries(recording_${name} PRIVATE recording_examples)
endforeach()
tare_add_test(recording.unwinding recording_unwinding)
tare_add_test(recording.round_trip recording_round_trip)
tare_add_test(recording.fuzz recording_fuzz)

# The programs that are recorded.
foreach(name busy crashes marked nested restless)
	add_executable(${name} programs/${name}.c)
	target_compile_options(${name} PRIVATE -O1 -g -fno-omit-frame-pointer -fno-stack-protector)
	target_link_libraries(${name} PRIVATE Threads::Threads)
endforeach()
target_compile_options(nested PRIVATE -fomit-frame-pointer)
add_executable(nested_with_pointers programs/nested.c)
target_compile_options(nested_with_pointers PRIVATE -O0)
add_executable(recorded_game ${PROJECT_SOURCE_DIR}/examples/game/game.c)
target_link_libraries(marked PRIVATE tare_shared)
target_link_libraries(recorded_game PRIVATE tare_shared)

# A copy of the command with a scripted kernel behind its rings.
set(contacts cpus has_bts open redirect map wait disable read)
list(TRANSFORM contacts PREPEND "LINKER:--wrap=ring_kernel_")
add_executable(tare_on_rings ring_stand_in.c ../perf/stand_in_from_environment.c)
target_include_directories(tare_on_rings PRIVATE ../perf)
target_link_libraries(tare_on_rings PRIVATE perf_stand_in_kernel tare_cli_parts)
target_link_options(tare_on_rings PRIVATE ${contacts})

file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script ${scripts})
	string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" name ${script})
	tare_add_test(recording.${name} ${CMAKE_COMMAND} -E env
		TARE=$<TARGET_FILE:tare_cli> HELPERS=$<TARGET_FILE_DIR:busy>
		WITHOUT_PERF=$<TARGET_FILE:without_perf> ${Python3_EXECUTABLE} -B ${script})
endforeach()
# `cmake -E env` turns any failure into 1, so these say in words that they were skipped.
set_tests_properties(recording.callers recording.clock recording.hardware recording.mpi
	PROPERTIES SKIP_REGULAR_EXPRESSION "every test was skipped")
