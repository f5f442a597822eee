find_package(ZLIB REQUIRED)

add_executable(tare_demo demo.c)
target_link_libraries(tare_demo PRIVATE tare::tare ZLIB::ZLIB)
set_target_properties(tare_demo PROPERTIES
	OUTPUT_NAME demo RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
tare_add_folders(${folders})
