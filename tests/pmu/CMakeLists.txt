add_library(pmu_rig STATIC rig.c)
target_link_libraries(pmu_rig PUBLIC test_sanitized)

foreach(name probe plans constraints sessions sampling tracing encodings)
	add_executable(pmu_${name} test_${name}.c)
	target_link_libraries(pmu_${name} PRIVATE pmu_rig)
	tare_add_test(${name} pmu_${name})
endforeach()
target_link_libraries(pmu_encodings PRIVATE ${PFM_LIBRARY})

tare_add_test(freestanding
	${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_freestanding.py)
tare_add_test(page ${CMAKE_COMMAND} -E env TARE=$<TARGET_FILE:tare_cli>
	${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_page.py)
