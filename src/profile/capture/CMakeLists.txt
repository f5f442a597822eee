# Recording on the soft backend. All but the command's table of operations is in the library too.
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/soft_capture\\.c$")
add_library(tare_capture OBJECT ${sources})
add_library(tare_capture_command OBJECT soft_capture.c)
foreach(target tare_capture tare_capture_command)
	target_link_libraries(${target} PRIVATE tare_profile_headers)
endforeach()

# It runs once for each exit from a trace, and the program waits if it falls behind.
set_source_files_properties(decode.c PROPERTIES COMPILE_OPTIONS -O2)

tare_add_part(library tare_capture)
tare_add_part(command tare_capture_command)
