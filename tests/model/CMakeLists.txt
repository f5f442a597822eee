# The model is compiled again with sanitizers, for these tests and for those of `tare explain`.
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/model/*.c)
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
add_library(model_sanitized STATIC ${sources})
target_include_directories(model_sanitized PUBLIC
	${PROJECT_SOURCE_DIR}/src/model ${CMOCKA_INCLUDE_DIR})
target_compile_options(model_sanitized PUBLIC ${sanitizers})
# Older sanitizers crash at start when a kernel with wide ASLR places a PIE in their range.
target_link_options(model_sanitized INTERFACE ${sanitizers} -no-pie)

foreach(name registers counting branches dumps real_dumps)
	add_executable(model_${name} ${name}.c)
	target_include_directories(model_${name} PRIVATE ../library ${PROJECT_SOURCE_DIR}/include)
	target_link_libraries(model_${name} PRIVATE model_sanitized ${CMOCKA_LIBRARY})
	tare_add_test(model.${name} model_${name})
endforeach()

tare_add_test(model.freestanding ${Python3_EXECUTABLE} -B
	${CMAKE_CURRENT_SOURCE_DIR}/test_freestanding.py ${PROJECT_SOURCE_DIR}/src/model)
