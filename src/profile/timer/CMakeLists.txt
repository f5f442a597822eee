file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(tare_timer_capture OBJECT ${sources})
target_link_libraries(tare_timer_capture PRIVATE tare_profile_headers)
tare_add_part(command tare_timer_capture)
