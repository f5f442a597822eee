# The programs that are recorded, here and in perf/ and timer/.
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

tare_add_python_tests()
