find_package(ZLIB REQUIRED)
tare_require(PAPI papi papi.h libpapi-dev)

add_executable(benchmark_regions regions.c)
target_include_directories(benchmark_regions PRIVATE ${PAPI_INCLUDE_DIR})
target_link_libraries(benchmark_regions PRIVATE
	tare::tare ZLIB::ZLIB ${PAPI_LIBRARY} Threads::Threads)
target_compile_options(benchmark_regions PRIVATE -O2)
set_target_properties(benchmark_regions PROPERTIES
	OUTPUT_NAME regions RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
tare_add_folders(${folders})
