# The core sees nothing but itself. The native port is for kernels, and so is left out here.
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/native\\.c$")
add_library(tare_pmu OBJECT ${sources})
target_compile_options(tare_pmu PRIVATE ${marker_safe_flags})
tare_add_part(library tare_pmu)
