add_executable(report_sanitized sanitized.c)
target_link_libraries(report_sanitized PRIVATE test_sanitized)

add_executable(report_forge forge.c)
target_link_libraries(report_forge PRIVATE tare_parts ${tare_command_needs})

tare_add_python_tests()
