set(src ${PROJECT_SOURCE_DIR}/src)
file(GLOB model CONFIGURE_DEPENDS ${src}/model/*.c)
tare_add_driver(tare_on_model TestDriverEntry
	on_model.c ../model_host.c ${src}/ports/port_model.c ${model})
target_include_directories(tare_on_model PRIVATE ..)

add_executable(driver_client client.c)
target_include_directories(driver_client PRIVATE ..)
target_link_libraries(driver_client PRIVATE tare::tare tare_internal)
