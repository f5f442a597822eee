file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(tare_record OBJECT ${sources})
target_include_directories(tare_record PRIVATE .. ${PROJECT_SOURCE_DIR}/include ${src}/base
	${src}/count ${src}/count/linux ${src}/run ${src}/profile)
tare_add_part(command tare_record)
