foreach(name allocator clocks interruptions memory misuse nesting pairing results threads)
	tare_add_region_test(${name})
endforeach()
tare_add_region_test(registers cross_markers.S)

add_executable(count_fuzz fuzz.c)
target_link_libraries(count_fuzz PRIVATE test_sanitized)
tare_add_test(fuzz count_fuzz)
