add_executable(step_decoder decoder.c ${src}/count/backends/step/instruction.c)
target_link_libraries(step_decoder PRIVATE tare_internal ${ZYDIS_LIBRARY})
tare_add_test(decoder step_decoder)
