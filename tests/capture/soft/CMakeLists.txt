# Recording on the soft backend. It uses the programs and the harness of soft/program too.

# The subjects take none of the build's flags, and have fixed addresses for nm to name.
set(folder ${CMAKE_CURRENT_SOURCE_DIR}/subjects)
set(fixed -O2 -fomit-frame-pointer -fno-pie -no-pie -D_GNU_SOURCE -pthread)
add_custom_command(OUTPUT paths
	COMMAND ${CMAKE_CXX_COMPILER} -o paths ${folder}/paths.cpp ${fixed} -std=c++17
	DEPENDS ${folder}/paths.cpp VERBATIM)
add_custom_command(OUTPUT fibres
	COMMAND ${CMAKE_CXX_COMPILER} -o fibres ${folder}/fibres.cpp ${fixed} -U_FORTIFY_SOURCE
		-Wl,-z,now
	DEPENDS ${folder}/fibres.cpp VERBATIM)
add_custom_command(OUTPUT endings
	COMMAND ${CMAKE_C_COMPILER} -o endings ${folder}/endings.c ${fixed}
	DEPENDS ${folder}/endings.c VERBATIM)
add_custom_target(capture_subjects ALL DEPENDS paths fibres endings)
# Never linked: it puts their sources under the project's warnings and lint.
add_library(capture_subject_sources OBJECT subjects/paths.cpp subjects/fibres.cpp
	subjects/endings.c)

add_executable(capture_regions subjects/regions.c subjects/kernels.S)
target_link_libraries(capture_regions PRIVATE tare::tare Threads::Threads)
target_compile_options(capture_regions PRIVATE -O2 -fno-stack-protector -fno-sanitize=all)
target_link_options(capture_regions PRIVATE -no-pie)
set_target_properties(capture_regions PROPERTIES OUTPUT_NAME regions)

add_executable(capture_dump dump.c)
target_link_libraries(capture_dump PRIVATE tare_parts ${tare_command_needs})
set_target_properties(capture_dump PROPERTIES OUTPUT_NAME dump)

add_executable(capture_callbacks callbacks.c subjects/kernels.S)
target_link_libraries(capture_callbacks PRIVATE test_counting)
tare_add_test(callbacks capture_callbacks)

add_executable(capture_damaged_journals damaged_journals.c)
target_link_libraries(capture_damaged_journals PRIVATE test_sanitized)
tare_add_test(damaged_journals capture_damaged_journals)

tare_add_python_tests()
