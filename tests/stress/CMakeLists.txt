# Each test_*.py is a suite, and each file in subjects/ a program for them; lib*.c is a library.
add_executable(without_perf without_perf.c)

file(GLOB subjects CONFIGURE_DEPENDS subjects/*.c)
foreach(source ${subjects})
	get_filename_component(name ${source} NAME_WE)
	if(name MATCHES "^lib")
		add_library(stress_${name} MODULE ${source})
		set_target_properties(stress_${name} PROPERTIES PREFIX "" C_VISIBILITY_PRESET default)
	else()
		add_executable(stress_${name} ${source})
	endif()
	set_target_properties(stress_${name} PROPERTIES OUTPUT_NAME ${name})
	target_link_libraries(stress_${name} PRIVATE tare_shared Threads::Threads)
	target_link_options(stress_${name} PRIVATE LINKER:--as-needed)
endforeach()

file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script ${scripts})
	string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" name ${script})
	tare_add_test(stress.${name} ${CMAKE_COMMAND} -E env TARE_BUILD=${PROJECT_BINARY_DIR}
		${Python3_EXECUTABLE} -B ${script})
endforeach()
