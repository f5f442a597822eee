# The products for Windows: tare.dll, tare.exe and tare.sys.
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
set(CMAKE_C_VISIBILITY_PRESET default)
set(CMAKE_C_USE_RESPONSE_FILE_FOR_INCLUDES OFF)

# Link to this for the flags of code that runs in user mode.
add_library(tare_user_mode INTERFACE)
target_compile_definitions(tare_user_mode INTERFACE
	_WIN32_WINNT=0x0601 WIN32_LEAN_AND_MEAN __USE_MINGW_ANSI_STDIO=1)
target_include_directories(tare_user_mode INTERFACE ${PROJECT_SOURCE_DIR}/include)
if(TARE_BITS EQUAL 32)
	target_compile_options(tare_user_mode INTERFACE ${i386_flags})
endif()
target_link_options(tare_user_mode INTERFACE -static)

add_subdirectory(src)

# Sets the variable to the names that the DLL exports. Of tare_profile.h it has only tare_frame.
function(tare_public_names variable)
	file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.h)
	list(FILTER headers EXCLUDE REGEX "/tare_profile\\.h$")
	set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
	set(text "")
	foreach(header ${headers})
		file(READ ${header} more)
		string(APPEND text "${more}")
	endforeach()
	string(REGEX MATCHALL "\nTARE_API [^(]*\\(|\"tare_thunk_[a-z]+\"" names "${text}")
	list(TRANSFORM names REPLACE "^.*[ *\"](tare_[a-z_]+)[(\"]$" "\\1")
	list(REMOVE_DUPLICATES names)
	# MSVC's TARE_REGION calls the scope's two, and that of an earlier header the last two.
	set(${variable} ${names} tare_frame tare_scope_enter_ tare_scope_leave_
		tare_thunk_named tare_thunk_cleanup PARENT_SCOPE)
endfunction()

tare_public_names(names)
list(JOIN names "\n" names)
file(GENERATE OUTPUT tare.def CONTENT "LIBRARY tare.dll\nEXPORTS\n${names}\n")

add_library(tare_shared SHARED ${nothing} ${PROJECT_BINARY_DIR}/tare.def)
add_library(tare::tare ALIAS tare_shared)
target_link_libraries(tare_shared PRIVATE tare_parts)
target_include_directories(tare_shared INTERFACE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(tare_shared PROPERTIES OUTPUT_NAME tare PREFIX "")
# The name that Microsoft's linker looks for.
add_custom_command(TARGET tare_shared POST_BUILD
	COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_LINKER_FILE:tare_shared> tare.lib)

add_executable(tare_cli ${nothing})
add_executable(tare::command ALIAS tare_cli)
target_link_libraries(tare_cli PRIVATE tare_parts)
# runtime.c has the C library's functions take UTF-8. The harness's rows need Linux's stack.
target_link_options(tare_cli PRIVATE -municode "LINKER:--wrap=fopen,--wrap=getenv,--stack=8388608")
set_target_properties(tare_cli PROPERTIES OUTPUT_NAME tare ARCHIVE_OUTPUT_NAME tare_exe)

if(TARE_INSTALL)
	# Both widths go under one prefix, which is what the zip holds.
	set(folder win${TARE_BITS})
	install(TARGETS tare_shared tare_cli RUNTIME DESTINATION ${folder} ARCHIVE DESTINATION ${folder})
	install(FILES $<TARGET_FILE:tare_driver> ${PROJECT_BINARY_DIR}/tare.lib
		${PROJECT_BINARY_DIR}/tare.def DESTINATION ${folder})
	install(DIRECTORY include bindings docs DESTINATION .)
	install(FILES CHANGELOG.md LICENSE README.md DESTINATION .)
	install(FILES ${JANSSON_SOURCE}/LICENSE RENAME LICENSE-jansson DESTINATION .)
endif()
