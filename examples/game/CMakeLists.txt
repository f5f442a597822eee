add_executable(tare_game game.c)
target_link_libraries(tare_game PRIVATE tare::tare)
set_target_properties(tare_game PROPERTIES
	OUTPUT_NAME game RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
