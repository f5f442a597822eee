# The native port is for kernels, and so is left out here.
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/native\\.c$")
tare_source_files(${sources})
tare_marker_safe(${sources})
