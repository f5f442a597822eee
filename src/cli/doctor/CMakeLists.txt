file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(tare_doctor_command OBJECT ${sources})
target_include_directories(tare_doctor_command PRIVATE .. ${PROJECT_SOURCE_DIR}/include ${src}/base
	${src}/count ${src}/bench ${src}/explain ${src}/model ${src}/pmu ${src}/ports
	${JANSSON_INCLUDE_DIR})
tare_add_part(command tare_doctor_command)
