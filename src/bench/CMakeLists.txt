# The benchmark harness. It counts only through tare.h.
file(GLOB sources CONFIGURE_DEPENDS *.c linux/*.c)
math(EXPR bits "${CMAKE_SIZEOF_VOID_P} * 8")
add_library(tare_bench OBJECT ${sources} linux/calls_${bits}.S)
target_include_directories(tare_bench PRIVATE . ${PROJECT_SOURCE_DIR}/include ../base)
# What is timed, and what is taken off it, must not depend on the kind of build.
set_source_files_properties(clocks.c cpu.c subject.c PROPERTIES
	COMPILE_OPTIONS "-O2;-fno-sanitize=all;-fomit-frame-pointer;-fcf-protection=none")
tare_add_part(library tare_bench)
