add_executable(base_words words.c)
target_link_libraries(base_words PRIVATE test_sanitized)
tare_add_test(words base_words)

add_executable(base_map map.c)
target_link_libraries(base_map PRIVATE test_sanitized)
tare_add_test(map base_map)
