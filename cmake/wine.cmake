# For the tests: the builds for other platforms, each in a folder of this one.

# Adds a target that configures and builds FOLDER, with its test programs.
function(tare_add_other_build target folder)
	set(build ${PROJECT_BINARY_DIR}/${folder})
	add_custom_target(${target} ALL
		COMMAND ${CMAKE_COMMAND} -S ${PROJECT_SOURCE_DIR} -B ${build} --log-level=WARNING
			-DTARE_TESTS=ON -DTARE_WERROR=${TARE_WERROR} ${ARGN} >/dev/null
		COMMAND ${CMAKE_COMMAND} -E env --unset=MAKEFLAGS ${CMAKE_COMMAND} --build ${build}
			--parallel 2)
endfunction()

set(TARE_SOURCES ${PROJECT_BINARY_DIR}/sources CACHE PATH "Where the builds for Windows download to")
add_custom_target(tare_windows)
foreach(machine x86_64:64 i686:32)
	string(REPLACE ":" ";" machine ${machine})
	list(GET machine 0 processor)
	list(GET machine 1 bits)
	find_program(MINGW_${bits} ${processor}-w64-mingw32-gcc)
	if(MINGW_${bits})
		tare_add_other_build(tare_win${bits} win${bits} -DTARE_BITS=${bits}
			-DCMAKE_TOOLCHAIN_FILE=${PROJECT_SOURCE_DIR}/cmake/mingw.cmake
			-DTARE_SOURCES=${TARE_SOURCES} -DTARE_JANSSON_SOURCE=${TARE_JANSSON_SOURCE})
		add_dependencies(tare_windows tare_win${bits})
	endif()
endforeach()

file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/has_i386.c "#include <errno.h>\nint main(void) { return 0; }\n")
execute_process(COMMAND ${CMAKE_C_COMPILER} -m32 has_i386.c -o has_i386 RESULT_VARIABLE lacks_i386
	WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} ERROR_QUIET)
if(NOT lacks_i386)
	tare_add_other_build(tare_linux32 linux32 -DCMAKE_C_COMPILER=${CMAKE_C_COMPILER}
		-DCMAKE_C_FLAGS=-m32 -DCMAKE_ASM_FLAGS=-m32)
endif()
