file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(tare_stat_command OBJECT ${sources})
target_include_directories(tare_stat_command PRIVATE .. ${PROJECT_SOURCE_DIR}/include ${src}/base
	${src}/count ${src}/count/linux ${src}/run ${src}/profile ${JANSSON_INCLUDE_DIR})
# So that sqrt is one instruction: every exec of a counted program loads the command's libraries.
target_compile_options(tare_stat_command PRIVATE -fno-math-errno)
tare_add_part(command tare_stat_command)
