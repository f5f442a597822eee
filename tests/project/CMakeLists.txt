# These run compilers and other tools, as a user would.
foreach(name compilers completion documents fetch_content gate handlers install manual packages
	reports symbols)
	tare_add_test(project.${name}
		${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
	set_tests_properties(project.${name} PROPERTIES ENVIRONMENT TARE_BUILD=${PROJECT_BINARY_DIR})
endforeach()
tare_add_wine_test(project.zip test_zip.py)
# Each of these builds all of tare.
set_tests_properties(project.fetch_content project.install PROPERTIES TIMEOUT 1200)

if(TARGET tare_demo)
	tare_add_test(project.demo tare_demo ${PROJECT_SOURCE_DIR}/LICENSE)
	set_tests_properties(project.demo PROPERTIES
		ENVIRONMENT TARE_OPTIONS=backend=soft
		PASS_REGULAR_EXPRESSION " 1000 branches \\(exact\\).*\ncompress +1 +instructions")
endif()

file(GENERATE OUTPUT soft_objects.txt
	CONTENT "$<JOIN:$<TARGET_OBJECTS:tare_soft>;$<TARGET_OBJECTS:tare_soft_program>,\n>")
file(GENERATE OUTPUT virtual_objects.txt
	CONTENT "$<JOIN:$<TARGET_OBJECTS:tare_virtual>;$<TARGET_OBJECTS:tare_model>,\n>")
file(GENERATE OUTPUT count_objects.txt
	CONTENT "$<JOIN:$<TARGET_OBJECTS:tare_count>;$<TARGET_OBJECTS:tare_perf_kernel>,\n>")
get_directory_property(marker_sources DIRECTORY ../../src DEFINITION marker_sources)
file(GENERATE OUTPUT marker_sources.txt CONTENT "$<JOIN:${marker_sources},\n>")
