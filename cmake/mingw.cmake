# The toolchain for Windows. Choose the width with -DTARE_BITS=64 or -DTARE_BITS=32.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES TARE_BITS)
if(TARE_BITS EQUAL 32)
	set(CMAKE_SYSTEM_PROCESSOR i686)
else()
	set(CMAKE_SYSTEM_PROCESSOR x86_64)
endif()
set(CMAKE_C_COMPILER ${CMAKE_SYSTEM_PROCESSOR}-w64-mingw32-gcc)
set(CMAKE_CXX_COMPILER ${CMAKE_SYSTEM_PROCESSOR}-w64-mingw32-g++)
set(CMAKE_RC_COMPILER ${CMAKE_SYSTEM_PROCESSOR}-w64-mingw32-windres)
# Include paths stay in compile_commands.json, where clang-tidy finds them.
set(CMAKE_C_USE_RESPONSE_FILE_FOR_INCLUDES OFF)
