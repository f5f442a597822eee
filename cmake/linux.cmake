# The products for Linux: libtare.so, libtare.a, and on x86-64 the command.
set(map ${PROJECT_SOURCE_DIR}/src/libtare.map)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${map})
file(READ ${map} roots)
if(TARE_BITS EQUAL 32)
	add_compile_options(${i386_flags})
	add_compile_definitions(_FILE_OFFSET_BITS=64)
	# The helpers that find the GOT become this object's own, like every other hidden name.
	set(partial_link_flags -m32 -Wl,--force-group-allocation)
	string(REGEX REPLACE "Only on x86-64[^}]*" "" roots "${roots}")
endif()
string(REGEX MATCHALL "tare_[a-z_]+" roots "${roots}")
list(TRANSFORM roots PREPEND -Wl,-u,)

add_subdirectory(src)

# Link to this for all that the public functions need.
add_library(tare_library_parts INTERFACE)
target_link_options(tare_library_parts INTERFACE ${roots})
target_link_libraries(tare_library_parts INTERFACE tare_parts ${tare_library_needs})

add_library(tare_shared SHARED ${nothing})
target_link_libraries(tare_shared PRIVATE tare_library_parts)
# Threads and the code cache refer to the library until the process ends, so it is never unloaded.
target_link_options(tare_shared PRIVATE "LINKER:--version-script=${map}" "LINKER:-z,now,-z,nodelete"
	$<$<BOOL:${TARE_WERROR}>:LINKER:-z,defs>)
set_target_properties(tare_shared PROPERTIES
	VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${map})

# One object with only the tare_ names left global, so that none can clash with the program's.
add_custom_command(OUTPUT src/tare.o
	COMMAND ${CMAKE_C_COMPILER} ${partial_link_flags} -r -nostdlib -o src/tare.o ${roots}
		$<TARGET_FILE:tare_parts>
	COMMAND ${CMAKE_OBJCOPY} --localize-hidden src/tare.o
	DEPENDS tare_parts VERBATIM)
add_library(tare_static STATIC src/tare.o)
target_link_libraries(tare_static INTERFACE ${tare_library_needs})

foreach(target tare_shared tare_static)
	set_target_properties(${target} PROPERTIES OUTPUT_NAME tare LINKER_LANGUAGE C)
	target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()
add_library(tare::static ALIAS tare_static)
# An outer project that installs nothing of tare must not come to need libtare.so.
if(is_top_level OR TARE_INSTALL)
	add_library(tare::tare ALIAS tare_shared)
else()
	add_library(tare::tare ALIAS tare_static)
endif()
if(TARE_INSTALL)
	include(cmake/install.cmake)
endif()
if(TARE_BITS EQUAL 32)
	return()
endif()

# The launcher is an executable of its own, which the command carries as bytes.
set(executable_options -pie "LINKER:-z,now,--as-needed")
set(launcher_folder ${PROJECT_BINARY_DIR}/src/launch)
add_executable(tare_launcher src/launch/launcher/executable/main.c)
target_link_libraries(tare_launcher PRIVATE tare_parts ${tare_library_needs})
target_link_options(tare_launcher PRIVATE ${executable_options})
set_target_properties(tare_launcher PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${launcher_folder})
add_custom_command(OUTPUT ${launcher_folder}/launcher.bin
	COMMAND ${CMAKE_OBJCOPY} --strip-all $<TARGET_FILE:tare_launcher> ${launcher_folder}/launcher.bin
	DEPENDS tare_launcher VERBATIM)
add_library(tare_launcher_image STATIC src/launch/launcher/executable/image.S)
target_include_directories(tare_launcher_image PRIVATE ${launcher_folder})
set_target_properties(tare_launcher_image PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${launcher_folder})
set_source_files_properties(src/launch/launcher/executable/image.S PROPERTIES
	OBJECT_DEPENDS ${launcher_folder}/launcher.bin)

# Link to this to be the command. A test's own objects take the place of those in the archive.
add_library(tare_cli_parts INTERFACE)
target_link_libraries(tare_cli_parts INTERFACE
	tare_library_parts tare_parts tare_launcher_image ${tare_command_needs})
target_link_options(tare_cli_parts INTERFACE ${executable_options})

add_executable(tare_cli ${nothing})
target_link_libraries(tare_cli PRIVATE tare_cli_parts)
set_target_properties(tare_cli PROPERTIES OUTPUT_NAME tare)
add_executable(tare::command ALIAS tare_cli)

# What a plain `make` builds, even in a folder that is also set up for tests.
add_custom_target(tare_products)
add_dependencies(tare_products tare_shared tare_static tare_cli)

if(TARE_INSTALL)
	include(cmake/install_command.cmake)
endif()
if(is_top_level AND TARE_INSTALL)
	include(cmake/packages.cmake)
endif()
