add_library(test_counting STATIC counting.c)
target_include_directories(test_counting PUBLIC . ${CMOCKA_INCLUDE_DIR})
target_link_libraries(test_counting PUBLIC tare::tare ${CMOCKA_LIBRARY} Threads::Threads)
# Expected counts assume that the compiler adds nothing of its own between two markers.
target_compile_options(test_counting PUBLIC -O2 -fno-stack-protector)

# Builds NAME.c and any further sources into the test SUITE.NAME.
function(tare_add_region_test suite name)
	add_executable(${suite}_${name} ${name}.c ${ARGN})
	target_link_libraries(${suite}_${name} PRIVATE test_counting)
	tare_add_test(${suite}.${name} ${suite}_${name})
endfunction()

foreach(name allocator clocks interruptions memory misuse nesting pairing results threads)
	tare_add_region_test(library ${name})
endforeach()
tare_add_region_test(library registers cross_markers.S)
