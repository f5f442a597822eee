# The core and the model, compiled again with sanitizers. No PIE, so that static buffers lie where a
# 32-bit debug store can reach them.
set(src ${PROJECT_SOURCE_DIR}/src)
file(GLOB sources CONFIGURE_DEPENDS ${src}/pmu/*.c ${src}/model/*.c)
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
add_library(pmu_rig STATIC rig.c ${src}/ports/port_model.c ${sources})
target_include_directories(pmu_rig PUBLIC ${src}/pmu ${src}/model ${src}/ports ${CMOCKA_INCLUDE_DIR})
target_compile_options(pmu_rig PUBLIC ${sanitizers})
target_link_options(pmu_rig PUBLIC ${sanitizers} -no-pie)
target_link_libraries(pmu_rig PUBLIC ${CMOCKA_LIBRARY})

foreach(name probe plans constraints sessions sampling tracing encodings)
	add_executable(pmu_${name} test_${name}.c)
	target_link_libraries(pmu_${name} PRIVATE pmu_rig)
	tare_add_test(pmu.${name} pmu_${name})
endforeach()
target_include_directories(pmu_encodings PRIVATE ${PFM_INCLUDE_DIR})
target_link_libraries(pmu_encodings PRIVATE ${PFM_LIBRARY})

tare_add_test(pmu.freestanding
	${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_freestanding.py)
tare_add_test(pmu.page ${CMAKE_COMMAND} -E env TARE=$<TARGET_FILE:tare_cli>
	${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_page.py)
