# It runs inside the translator, and is held to the same rules.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(tare_virtual OBJECT ${sources})
target_include_directories(tare_virtual PRIVATE ../model ../soft ../soft/program)
target_compile_options(tare_virtual PRIVATE ${marker_safe_flags})
tare_add_part(command tare_virtual)
