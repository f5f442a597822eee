add_library(test_oracle STATIC oracle.c oracle_calls.S)
target_link_libraries(test_oracle PUBLIC test_counting)

foreach(name changing_code obstacles processes signals_in_markers simulators)
	tare_add_region_test(${name})
endforeach()
tare_add_region_test(random_code generator.c)
tare_add_region_test(real_code throw.cpp)
tare_add_region_test(signals signal_subjects.S)
target_link_libraries(engine_signals PRIVATE test_oracle)
target_link_libraries(engine_random_code PRIVATE test_oracle)
target_link_libraries(engine_real_code PRIVATE test_oracle ZLIB::ZLIB)

# Two libraries that differ in one number, so that one loads where the other was.
foreach(passes 100 200)
	add_library(test_plugin_${passes} MODULE plugin.c)
	target_compile_definitions(test_plugin_${passes} PRIVATE PASSES=${passes})
	target_compile_definitions(engine_changing_code PRIVATE
		PLUGIN_${passes}="$<TARGET_FILE:test_plugin_${passes}>")
	add_dependencies(engine_changing_code test_plugin_${passes})
endforeach()
target_link_libraries(engine_changing_code PRIVATE ${CMAKE_DL_LIBS})

add_executable(engine_decoders decoders.c)
target_link_libraries(engine_decoders PRIVATE tare_parts ${ZYDIS_LIBRARY} ${CMOCKA_LIBRARY})
tare_add_test(decoders engine_decoders)
