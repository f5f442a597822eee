set(src ${PROJECT_SOURCE_DIR}/src)
tare_add_driver(tare_on_model TestDriverEntry
	on_model.c ../model_host.c ${src}/ports/port_model.c $<TARGET_OBJECTS:tare_model>)
target_include_directories(tare_on_model PRIVATE .. ${src}/model)

add_executable(driver_client client.c)
target_include_directories(driver_client PRIVATE
	.. ${src}/driver ${src}/driver/windows ${src}/cli/windows)
target_link_libraries(driver_client PRIVATE tare::tare tare_user_mode)
