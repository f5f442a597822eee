add_executable(step_decoder decoder.c ${PROJECT_SOURCE_DIR}/src/count/step/instruction.c
	${PROJECT_SOURCE_DIR}/src/count/step/instruction_length.c)
target_include_directories(step_decoder PRIVATE ${PROJECT_SOURCE_DIR}/src/count/step
	${ZYDIS_INCLUDE_DIR})
target_link_libraries(step_decoder PRIVATE ${ZYDIS_LIBRARY})
tare_add_test(step.decoder step_decoder)
