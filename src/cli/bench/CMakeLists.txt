set(src ${PROJECT_SOURCE_DIR}/src)

file(GLOB sources CONFIGURE_DEPENDS *.c linux/*.c)
add_library(tare_bench_command OBJECT ${sources})
target_include_directories(tare_bench_command PRIVATE . .. ${PROJECT_SOURCE_DIR}/include
	${src}/base ${src}/bench ${src}/count ${src}/run ${ZYDIS_INCLUDE_DIR})
tare_add_part(command tare_bench_command)
