# These run compilers and other tools, as a user would.
tare_add_python_tests()
set_tests_properties(project.zip PROPERTIES FIXTURES_REQUIRED wine)
# Each of these builds all of tare.
set_tests_properties(project.fetch_content project.install PROPERTIES TIMEOUT 1200)

if(TARGET tare_demo)
	tare_add_test(demo tare_demo ${PROJECT_SOURCE_DIR}/LICENSE)
	set_tests_properties(project.demo PROPERTIES
		ENVIRONMENT TARE_OPTIONS=backend=soft
		PASS_REGULAR_EXPRESSION " 1000 branches \\(exact\\).*\ncompress +1 +instructions")
endif()

get_property(objects GLOBAL PROPERTY tare_parts)
list(TRANSFORM objects REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>")
file(GENERATE OUTPUT objects.txt CONTENT "$<JOIN:${objects},\n>")
get_property(sources GLOBAL PROPERTY tare_marker_safe_sources)
file(GENERATE OUTPUT marker_safe_sources.txt CONTENT "$<JOIN:${sources},\n>")
