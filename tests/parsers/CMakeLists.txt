# The parsers are compiled again with sanitizers. Whatever else they need comes from this archive.
tare_part_objects(library_objects library)
add_library(test_unsanitized STATIC ${library_objects} $<TARGET_OBJECTS:tare_perf_kernel>)
set_target_properties(test_unsanitized PROPERTIES LINKER_LANGUAGE C)
target_link_libraries(test_unsanitized PUBLIC ${ZYDIS_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})

set(base ${PROJECT_SOURCE_DIR}/src/base)
set(count ${PROJECT_SOURCE_DIR}/src/count)
set(sources events options percentiles ratios report_csv report_json report_merge report_text)
list(TRANSFORM sources REPLACE "(.+)" "${count}/\\1.c")
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)

add_executable(parsers_fuzz fuzz.c ${sources} ${base}/text.c ${base}/words.c)
target_include_directories(parsers_fuzz PRIVATE
	${PROJECT_SOURCE_DIR}/include ${base} ${count} ../library ${CMOCKA_INCLUDE_DIR})
target_compile_options(parsers_fuzz PRIVATE ${sanitizers})
# Older sanitizers crash at start when a kernel with wide ASLR places a PIE in their range.
set_target_properties(parsers_fuzz PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_link_options(parsers_fuzz PRIVATE ${sanitizers} -no-pie)
target_link_libraries(parsers_fuzz PRIVATE test_unsanitized ${CMOCKA_LIBRARY} ${JANSSON_LIBRARY})
tare_add_test(parsers.fuzz parsers_fuzz)

set(soft ${PROJECT_SOURCE_DIR}/src/soft)
add_executable(parsers_elf elf_fuzz.c ${soft}/program/image.c)
target_include_directories(parsers_elf PRIVATE
	${PROJECT_SOURCE_DIR}/include ${soft} ${soft}/program ../library ${CMOCKA_INCLUDE_DIR})
target_compile_options(parsers_elf PRIVATE ${sanitizers})
set_target_properties(parsers_elf PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_link_options(parsers_elf PRIVATE ${sanitizers} -no-pie)
target_link_libraries(parsers_elf PRIVATE test_unsanitized ${CMOCKA_LIBRARY})
tare_add_test(parsers.elf parsers_elf)
