tare_sources(. ON linux64)
if(WIN32)
	tare_source_files(portable.c)
endif()
# So that sqrt is one instruction: every exec of a counted program loads the command's libraries.
set_source_files_properties(arithmetic.c PROPERTIES COMPILE_OPTIONS -fno-math-errno)
