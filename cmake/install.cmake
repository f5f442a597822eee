# Installs the libraries on Linux. Nothing here or in install_command.cmake fixes the prefix, so
# `cmake --install --prefix` may choose it later.
if(is_top_level)
	set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Where libraries go, under the prefix")
endif()
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set_target_properties(tare_shared PROPERTIES EXPORT_NAME tare)
set_target_properties(tare_static PROPERTIES EXPORT_NAME static)

install(DIRECTORY include/ TYPE INCLUDE)
install(TARGETS tare_shared tare_static EXPORT tare INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tare)
install(EXPORT tare NAMESPACE tare:: FILE tare-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(tare-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/tare-config.cmake ${PROJECT_BINARY_DIR}/tare-config-version.cmake
	DESTINATION ${package_folder})

# The first pass leaves the prefix open, and the second fills it in while installing.
string(CONCAT install_prefix "@" pc_prefix "@")
foreach(kind LIBDIR INCLUDEDIR)
	set(pc_${kind} ${CMAKE_INSTALL_${kind}})
	if(NOT IS_ABSOLUTE ${pc_${kind}})
		set(pc_${kind} "\${prefix}/${pc_${kind}}")
	endif()
endforeach()
configure_file(cmake/tare.pc.in tare.pc.in @ONLY)
install(CODE [[string(REPLACE " " "\\ " pc_prefix "${CMAKE_INSTALL_PREFIX}")]])
install(CODE
	"configure_file(\"${PROJECT_BINARY_DIR}/tare.pc.in\" \"${PROJECT_BINARY_DIR}/tare.pc\" @ONLY)")
install(FILES ${PROJECT_BINARY_DIR}/tare.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
