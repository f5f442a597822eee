enable_language(CXX)
tare_require(GOOGLE_BENCHMARK benchmark benchmark/benchmark.h libbenchmark-dev)

add_library(benchmark_kernels SHARED kernels.c mixing.S)
target_compile_options(benchmark_kernels PRIVATE -O2)
add_executable(benchmark_google google.cpp)
target_compile_options(benchmark_google PRIVATE -O2)
target_link_libraries(benchmark_google PRIVATE
	benchmark_kernels ${GOOGLE_BENCHMARK_LIBRARY} Threads::Threads)
set_target_properties(benchmark_kernels benchmark_google PROPERTIES
	RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
	LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
