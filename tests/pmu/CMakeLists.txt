add_library(pmu_rig STATIC rig.c)
target_link_libraries(pmu_rig PUBLIC test_sanitized)

foreach(name probe plans constraints sessions sampling tracing encodings)
	add_executable(pmu_${name} test_${name}.c)
	target_link_libraries(pmu_${name} PRIVATE pmu_rig)
	tare_add_test(${name} pmu_${name})
endforeach()
target_link_libraries(pmu_encodings PRIVATE ${PFM_LIBRARY})

tare_add_python_tests()
