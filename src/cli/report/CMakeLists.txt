file(GLOB sources CONFIGURE_DEPENDS *.c *.S)
add_library(tare_report_command OBJECT ${sources})
target_link_libraries(tare_report_command PRIVATE tare_profile_headers)
target_include_directories(tare_report_command PRIVATE
	. .. ${PROJECT_SOURCE_DIR}/src/profile/report ${JANSSON_INCLUDE_DIR})

set(page_files page.html page.css page.js)
list(TRANSFORM page_files PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set_source_files_properties(page_files.S PROPERTIES OBJECT_DEPENDS "${page_files}")
tare_add_part(command tare_report_command)
