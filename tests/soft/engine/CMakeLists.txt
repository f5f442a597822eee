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

# An exact event is one entry in soft.h, and this copy of it has two more.
set(soft ${PROJECT_SOURCE_DIR}/src/soft)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${soft}/soft.h)
file(READ ${soft}/soft.h header)
string(REPLACE "\tSOFT_STORES,\n" "\tSOFT_STORES, SOFT_EIGHTH, SOFT_NINTH,\n" header "${header}")
file(GENERATE OUTPUT more_events/soft/soft.h CONTENT "${header}")
add_executable(engine_many_events many_events.c
	${soft}/observers/counts/counts.c ${soft}/engine/table.c ${soft}/hosts/linux/host.c)
target_include_directories(engine_many_events BEFORE PRIVATE
	${CMAKE_CURRENT_BINARY_DIR}/more_events ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(engine_many_events PRIVATE ${CMOCKA_LIBRARY})
tare_add_test(many_events engine_many_events)
