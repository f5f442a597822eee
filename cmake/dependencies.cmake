# Finds a library and its header, or stops with the name of the package to install.
function(tare_require variable library header package)
	find_path(${variable}_INCLUDE_DIR ${header})
	find_library(${variable}_LIBRARY ${library})
	if(NOT ${variable}_INCLUDE_DIR OR NOT ${variable}_LIBRARY)
		message(FATAL_ERROR "${header} or lib${library} is missing; install ${package}")
	endif()
endfunction()

if(NOT WIN32)
	set(THREADS_PREFER_PTHREAD_FLAG ON)
	find_package(Threads REQUIRED)
endif()
