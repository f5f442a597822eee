# What each package holds. CPack reads this once for each generator.
set(name tare-${CPACK_PACKAGE_VERSION})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "count what x86 code costs, with or without a PMU")
string(CONCAT CPACK_PACKAGE_DESCRIPTION
	"tare counts, benchmarks, samples and traces x86 code, with its own cost\n"
	"taken off. It uses hardware counters where there are any. Where there are\n"
	"none, as in most virtual machines, it counts exactly by binary translation.\n"
	"\n"
	"This package has the command, the C library with its headers, and the source\n"
	"of a freestanding core for kernels and drivers.")
# All is built already. Told of Makefiles, CPack would first build the tests too.
set(CPACK_CMAKE_GENERATOR Ninja)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
	OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

if(CPACK_GENERATOR STREQUAL TGZ)
	set(CPACK_PACKAGE_FILE_NAME ${name})
	set(CPACK_INSTALL_CMAKE_PROJECTS "${CPACK_TARE_BUILD};tare;source;/")
elseif(CPACK_GENERATOR STREQUAL ZIP)
	set(CPACK_PACKAGE_FILE_NAME ${name}-windows)
	set(CPACK_STRIP_FILES ON)
	foreach(width win64 win32)
		if(NOT EXISTS "${CPACK_TARE_BUILD}/${width}/tare.exe")
			message(FATAL_ERROR "${width}/tare.exe is not built; run 'make package'")
		endif()
		list(APPEND CPACK_INSTALL_CMAKE_PROJECTS "${CPACK_TARE_BUILD}/${width};tare;ALL;/")
	endforeach()
elseif(CPACK_GENERATOR STREQUAL DEB)
	include(${CMAKE_CURRENT_LIST_DIR}/debian/control.cmake)
else()
	message(FATAL_ERROR "tare has no ${CPACK_GENERATOR} package; give -G DEB, TGZ or ZIP")
endif()
