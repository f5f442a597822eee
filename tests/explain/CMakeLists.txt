file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script ${scripts})
	string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" name ${script})
	tare_add_test(explain.${name} ${CMAKE_COMMAND} -E env TARE=$<TARGET_FILE:tare_cli>
		${Python3_EXECUTABLE} -B ${script})
endforeach()

# The reader again, with the model's sanitizers.
set(base ${PROJECT_SOURCE_DIR}/src/base)
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/explain/*.c)
add_executable(explain_fuzz fuzz.c ${sources} ${base}/text.c ${base}/words.c)
target_include_directories(explain_fuzz PRIVATE ${PROJECT_SOURCE_DIR}/include ${base}
	${PROJECT_SOURCE_DIR}/src/explain ../library ${PFM_INCLUDE_DIR})
target_compile_options(explain_fuzz PRIVATE -O1)
target_link_libraries(explain_fuzz PRIVATE model_sanitized test_unsanitized ${CMOCKA_LIBRARY})
tare_add_test(explain.fuzz explain_fuzz)
