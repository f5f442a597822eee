file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(tare_explain_command OBJECT ${sources})
target_include_directories(tare_explain_command PRIVATE .. ${JANSSON_INCLUDE_DIR})
target_link_libraries(tare_explain_command PRIVATE tare_explain)
tare_add_part(command tare_explain_command)

# `tare doctor` has the fields of a plan decoded there.
target_include_directories(tare_commands PRIVATE ${src}/explain)
