# tare.sys. All of it but the hardware is an object library, which the tests link with the model.
find_path(DDK_INCLUDE_DIR ntddk.h PATH_SUFFIXES ddk
	HINTS ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES} NO_CMAKE_FIND_ROOT_PATH)
if(NOT DDK_INCLUDE_DIR)
	message(FATAL_ERROR "mingw-w64's ddk/ntddk.h is missing; install mingw-w64-common")
endif()

# Link to this for the flags of code that runs in the kernel.
add_library(tare_kernel_mode INTERFACE)
target_include_directories(tare_kernel_mode SYSTEM INTERFACE ${DDK_INCLUDE_DIR})
target_include_directories(tare_kernel_mode INTERFACE ../.. ../../pmu ../../model)
target_compile_definitions(tare_kernel_mode INTERFACE _WIN32_WINNT=0x0602)
# Windows aligns a 32-bit stack to 4 bytes, and RTL_CONSTANT_STRING drops a `const`.
target_compile_options(tare_kernel_mode INTERFACE ${marker_safe_flags} -Wno-write-strings
	$<$<EQUAL:${TARE_BITS},32>:-mpreferred-stack-boundary=2>)
# Without the timestamp, the same sources give the same file to sign.
target_link_options(tare_kernel_mode INTERFACE -nostdlib -s
	"LINKER:--subsystem,native,--exclude-all-symbols,--dynamicbase,--nxcompat,--wdmdriver"
	"LINKER:--file-alignment,0x200,--section-alignment,0x1000,--no-insert-timestamp")
target_link_libraries(tare_kernel_mode INTERFACE ntoskrnl hal)

file(GLOB core CONFIGURE_DEPENDS ../../pmu/*.c)
list(FILTER core EXCLUDE REGEX "/native\\.c$")
add_library(tare_driver_shell OBJECT ../dispatch.c ../queue.c ../run.c
	device.c hook_owner.c shell.c system.c ${core})
target_link_libraries(tare_driver_shell PRIVATE tare_kernel_mode)

# Makes TARGET, a driver that starts at ENTRY, from the shell and the other arguments.
function(tare_add_driver target entry)
	add_library(${target} MODULE ${ARGN} $<TARGET_OBJECTS:tare_driver_shell>)
	target_link_libraries(${target} PRIVATE tare_kernel_mode)
	if(TARE_BITS EQUAL 32)
		set(entry _${entry}@8)
	endif()
	target_link_options(${target} PRIVATE "LINKER:--entry,${entry}")
	set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX .sys)
endfunction()

tare_add_driver(tare_driver DriverEntry
	hardware.c ../../pmu/native.c ../../ports/port_windows.c ../../ports/port_windows_msr.S)
set_target_properties(tare_driver PROPERTIES OUTPUT_NAME tare)
