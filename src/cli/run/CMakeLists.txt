file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(tare_run_command OBJECT ${sources})
target_include_directories(tare_run_command PRIVATE .. ${PROJECT_SOURCE_DIR}/include ${src}/base
	${src}/count ${src}/run ${src}/model ${src}/virtual ${src}/explain ${src}/profile
	${JANSSON_INCLUDE_DIR})
tare_add_part(command tare_run_command)
