add_library(test_oracle STATIC oracle.c oracle_calls.S)
target_link_libraries(test_oracle PUBLIC test_counting)

foreach(name changing_code obstacles processes signals_in_markers simulators)
	tare_add_region_test(translator ${name})
endforeach()
tare_add_region_test(translator random_code generator.c)
tare_add_region_test(translator real_code throw.cpp)
tare_add_region_test(translator signals signal_subjects.S)
target_link_libraries(translator_signals PRIVATE test_oracle)
target_link_libraries(translator_random_code PRIVATE test_oracle)
target_link_libraries(translator_real_code PRIVATE test_oracle ZLIB::ZLIB)

# Two libraries that differ in one number, so that one loads where the other was.
foreach(passes 100 200)
	add_library(test_plugin_${passes} MODULE plugin.c)
	target_compile_definitions(test_plugin_${passes} PRIVATE PASSES=${passes})
	target_compile_definitions(translator_changing_code PRIVATE
		PLUGIN_${passes}="$<TARGET_FILE:test_plugin_${passes}>")
	add_dependencies(translator_changing_code test_plugin_${passes})
endforeach()
target_link_libraries(translator_changing_code PRIVATE ${CMAKE_DL_LIBS})

add_executable(translator_decoders decoders.c)
target_link_libraries(translator_decoders PRIVATE tare_parts ${ZYDIS_LIBRARY} ${CMOCKA_LIBRARY})
tare_add_test(translator.decoders translator_decoders)
