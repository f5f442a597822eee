# Link to this to include the headers of src/.
add_library(tare_internal INTERFACE)
target_include_directories(tare_internal INTERFACE . pmu model ../include ${tare_dependency_includes})
if(WIN32)
	target_link_libraries(tare_internal INTERFACE tare_user_mode tare_jansson)
endif()

# Nothing is compiled until this has passed.
set(layers ${PROJECT_SOURCE_DIR}/cmake/layers.cmake)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.[chS] *.inc)
add_custom_command(OUTPUT layers.checked
	COMMAND ${CMAKE_COMMAND} -P ${layers}
	COMMAND ${CMAKE_COMMAND} -E touch layers.checked
	DEPENDS ${layers} ${sources} COMMENT "Checking the layers" VERBATIM)
add_custom_target(tare_layers DEPENDS layers.checked)

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
tare_add_folders(${folders})

get_property(objects GLOBAL PROPERTY tare_parts)
list(TRANSFORM objects REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>")
add_library(tare_parts STATIC ${objects})
set_target_properties(tare_parts PROPERTIES
	LINKER_LANGUAGE C ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tare_parts INTERFACE tare_internal)
