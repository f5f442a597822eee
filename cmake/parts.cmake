# Puts object libraries into a product: `library` (and so the command too), or `command` alone.
function(tare_add_part product)
	set_property(GLOBAL APPEND PROPERTY tare_${product}_parts ${ARGN})
endfunction()

# Sets the variable to the objects of every part added to the product so far.
function(tare_part_objects variable product)
	get_property(parts GLOBAL PROPERTY tare_${product}_parts)
	list(TRANSFORM parts REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>")
	set(${variable} ${parts} PARENT_SCOPE)
endfunction()

# Adds the folder of each of these CMakeLists.txt files.
function(tare_add_folders)
	foreach(file ${ARGN})
		get_filename_component(folder ${file} DIRECTORY)
		add_subdirectory(${folder})
	endforeach()
endfunction()

# Makes libtare.so and libtare.a from the library's parts. The arguments are what they link to.
function(tare_add_linux_libraries)
	tare_part_objects(library_objects library)
	list(APPEND library_objects $<TARGET_OBJECTS:tare_perf_kernel>)
	get_property(library_parts GLOBAL PROPERTY tare_library_parts)
	set(map ${PROJECT_SOURCE_DIR}/src/libtare.map)

	add_library(tare_shared SHARED ${library_objects})
	target_link_libraries(tare_shared PRIVATE ${ARGN})
	# Threads and the code cache refer to the library until the process ends, so it is never unloaded.
	target_link_options(tare_shared PRIVATE
		"LINKER:--version-script=${map}" "LINKER:-z,now,-z,nodelete")
	set_target_properties(tare_shared PROPERTIES
		VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${map})

	# One object with only the tare_ names left global, so that none can clash with the program's.
	add_custom_command(OUTPUT tare.o
		COMMAND ${CMAKE_C_COMPILER} ${partial_link_flags} -r -nostdlib -o tare.o ${library_objects}
		COMMAND ${CMAKE_OBJCOPY} --localize-hidden tare.o
		DEPENDS ${library_parts} tare_perf_kernel ${library_objects}
		COMMAND_EXPAND_LISTS VERBATIM)
	add_library(tare_static STATIC tare.o)
	target_link_libraries(tare_static INTERFACE ${ARGN})

	foreach(target tare_shared tare_static)
		set_target_properties(${target} PROPERTIES OUTPUT_NAME tare LINKER_LANGUAGE C)
		target_include_directories(${target} INTERFACE
			$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
	endforeach()

	add_library(tare::static ALIAS tare_static)
	# An outer project that installs nothing of tare must not come to need libtare.so.
	if(is_top_level OR TARE_INSTALL)
		add_library(tare::tare ALIAS tare_shared)
	else()
		add_library(tare::tare ALIAS tare_static)
	endif()
endfunction()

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

# In a build for another platform, adds each tests/*/PLATFORM folder. Its programs go in tests/.
function(tare_add_test_programs platform)
	foreach(kind RUNTIME LIBRARY ARCHIVE)
		set(CMAKE_${kind}_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
	endforeach()
	file(GLOB folders CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/*/${platform}/CMakeLists.txt)
	tare_add_folders(${folders})
endfunction()
