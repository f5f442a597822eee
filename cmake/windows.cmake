# The whole build for Windows: tare.dll, tare.exe and tare.sys.
set(src ${PROJECT_SOURCE_DIR}/src)
math(EXPR TARE_BITS "${CMAKE_SIZEOF_VOID_P} * 8")
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
set(CMAKE_C_VISIBILITY_PRESET default)
set(CMAKE_C_USE_RESPONSE_FILE_FOR_INCLUDES OFF)

# The core and the model serve the driver too, so they get none of the flags below.
add_subdirectory(src/pmu)
add_subdirectory(src/model)
add_subdirectory(src/driver/windows)

# Link to this for the flags of code that runs in user mode.
add_library(tare_user_mode INTERFACE)
target_compile_definitions(tare_user_mode INTERFACE
	_WIN32_WINNT=0x0601 WIN32_LEAN_AND_MEAN __USE_MINGW_ANSI_STDIO=1)
target_include_directories(tare_user_mode INTERFACE ${PROJECT_SOURCE_DIR}/include)
if(TARE_BITS EQUAL 32)
	target_compile_options(tare_user_mode INTERFACE ${i386_flags})
endif()
target_link_options(tare_user_mode INTERFACE -static)

file(GLOB count_sources CONFIGURE_DEPENDS ${src}/base/*.c ${src}/count/*.c ${src}/count/step/*.c
	${src}/count/windows/*.c ${src}/count/step/*_${TARE_BITS}.S
	${src}/count/windows/gates.S ${src}/count/windows/*_${TARE_BITS}.S)
file(GLOB marker_sources CONFIGURE_DEPENDS ${src}/count/step/*.c ${src}/count/windows/*_read.c)
list(TRANSFORM portable_marker_sources PREPEND ${src}/)
foreach(name os_clock os_process step_calls step_host thread_local)
	list(APPEND marker_sources ${src}/count/windows/${name}.c)
endforeach()
set_source_files_properties(${marker_sources} ${portable_marker_sources}
	PROPERTIES COMPILE_OPTIONS "${marker_safe_flags}")
add_library(tare_count OBJECT ${count_sources})
target_include_directories(tare_count PUBLIC ${src}/base ${src}/count ${src}/count/windows
	PRIVATE ${src}/count/step ${src}/pmu ${src}/driver)
target_link_libraries(tare_count PUBLIC tare_user_mode)

add_subdirectory(src/bench/windows)
tare_add_part(library tare_count)
tare_part_objects(library_objects library)

tare_public_names(names)
list(JOIN names "\n" names)
file(GENERATE OUTPUT tare.def CONTENT "LIBRARY tare.dll\nEXPORTS\n${names}\n")
add_library(tare_shared SHARED ${library_objects} ${PROJECT_BINARY_DIR}/tare.def)
add_library(tare::tare ALIAS tare_shared)
target_link_libraries(tare_shared PRIVATE tare_user_mode)
target_include_directories(tare_shared INTERFACE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(tare_shared PROPERTIES OUTPUT_NAME tare PREFIX "" LINKER_LANGUAGE C)
# The name that Microsoft's linker looks for.
add_custom_command(TARGET tare_shared POST_BUILD
	COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_LINKER_FILE:tare_shared> tare.lib)

add_subdirectory(src/cli/windows)
add_executable(tare::command ALIAS tare_cli)

if(TARE_INSTALL)
	# Both widths go under one prefix, which is what the zip holds.
	set(folder win${TARE_BITS})
	install(TARGETS tare_shared tare_cli RUNTIME DESTINATION ${folder} ARCHIVE DESTINATION ${folder})
	install(FILES $<TARGET_FILE:tare_driver> ${PROJECT_BINARY_DIR}/tare.lib
		${PROJECT_BINARY_DIR}/tare.def DESTINATION ${folder})
	install(DIRECTORY include bindings docs DESTINATION .)
	install(FILES CHANGELOG.md LICENSE README.md DESTINATION .)
endif()

if(TARE_TESTS)
	tare_add_test_programs(windows)
endif()
