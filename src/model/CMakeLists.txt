# The model sees no other folder, and runs inside the translator as well as in kernels.
file(GLOB model_sources CONFIGURE_DEPENDS *.c)
add_library(tare_model OBJECT ${model_sources})
target_include_directories(tare_model INTERFACE .)
target_compile_options(tare_model PRIVATE ${marker_safe_flags})
tare_add_part(command tare_model)
