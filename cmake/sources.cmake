# The libraries that Debian has no mingw build of. They are compiled here from their sources.
set(TARE_SOURCES ${PROJECT_BINARY_DIR}/sources CACHE PATH
	"Where the sources of libraries are downloaded to; builds may share it")

# Sets the variable to the folder of a source package, which has `file`. That is the folder which the
# user gave as TARE_<variable>, or else a download.
function(tare_require_source variable package file)
	set(TARE_${variable} "" CACHE PATH "The unpacked source of ${package}, or empty to download it")
	set(folder ${TARE_${variable}})
	if(NOT folder)
		set(folder ${TARE_SOURCES}/${package})
		# The builds for both widths may be set up at once.
		file(LOCK ${TARE_SOURCES} DIRECTORY GUARD FUNCTION)
		execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/fetch-source ${package} ${folder})
	endif()
	if(NOT EXISTS ${folder}/${file})
		message(FATAL_ERROR "The source of ${package} is not in ${folder}. Unpack it anywhere, and "
			"add CMAKE_FLAGS=-DTARE_${variable}=FOLDER to the make command.")
	endif()
	set(${variable} ${folder} PARENT_SCOPE)
endfunction()

# Jansson's own build would bring its tests, its install rules and some fifty checks of the compiler.
function(tare_add_jansson)
	set(json_inline inline)
	foreach(feature long_long localeconv atomic_builtins sync_builtins)
		set(json_have_${feature} 1)
	endforeach()
	configure_file(${JANSSON_SOURCE}/src/jansson_config.h.in jansson/jansson_config.h @ONLY)
	file(GENERATE OUTPUT jansson/jansson_private_config.h CONTENT "#define HAVE_STDINT_H 1\n")

	file(GLOB sources ${JANSSON_SOURCE}/src/*.c)
	add_library(tare_jansson STATIC ${sources})
	target_include_directories(tare_jansson SYSTEM PUBLIC
		${JANSSON_SOURCE}/src ${PROJECT_BINARY_DIR}/jansson)
	target_compile_definitions(tare_jansson PRIVATE HAVE_CONFIG_H)
	target_compile_options(tare_jansson PRIVATE -w)
	target_link_libraries(tare_jansson PRIVATE tare_user_mode)
endfunction()

tare_require_source(JANSSON_SOURCE jansson src/jansson.h)
tare_add_jansson()
