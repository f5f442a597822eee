set(src ${PROJECT_SOURCE_DIR}/src)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(tare_compare_command OBJECT ${sources})
target_include_directories(tare_compare_command PRIVATE .. ../bench ${PROJECT_SOURCE_DIR}/include
	${src}/base ${src}/bench ${src}/count ${JANSSON_INCLUDE_DIR})
tare_add_part(command tare_compare_command)
