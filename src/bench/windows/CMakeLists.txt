file(GLOB sources CONFIGURE_DEPENDS ../*.c *.c *_${TARE_BITS}.S)
add_library(tare_bench OBJECT ${sources})
target_include_directories(tare_bench PUBLIC ..)
target_link_libraries(tare_bench PRIVATE tare_count)
# What is timed, and what is taken off it, must not depend on the kind of build.
set_source_files_properties(../clocks.c ../cpu.c ../subject.c PROPERTIES
	COMPILE_OPTIONS "-O2;-fomit-frame-pointer")
tare_add_part(library tare_bench)
