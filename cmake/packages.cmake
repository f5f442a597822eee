# Sets the build folder up for cpack. packaging/cpack.cmake says what each package holds.

# Named one by one, so that no build folder or stray file at the top is shipped.
set(as_source DESTINATION . COMPONENT source EXCLUDE_FROM_ALL)
install(FILES .clang-format .clang-tidy .gitignore CHANGELOG.md CMakeLists.txt LICENSE Makefile
	README.md ${as_source})
install(DIRECTORY .ci benchmarks bindings cmake docs examples include packaging scripts src tests
	${as_source} USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE PATTERN .mypy_cache EXCLUDE)

set(generators TGZ ZIP)
find_program(DPKG_PROGRAM dpkg)
if(DPKG_PROGRAM)
	list(APPEND generators DEB)
endif()

# CPack's own module is not included: it adds targets that would pack every file in the checkout.
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/CPackConfig.cmake CONTENT "\
set(CPACK_GENERATOR \"${generators}\")
set(CPACK_PACKAGE_NAME tare)
set(CPACK_PACKAGE_VERSION ${PROJECT_VERSION})
set(CPACK_PROJECT_CONFIG_FILE [[${PROJECT_SOURCE_DIR}/packaging/cpack.cmake]])
set(CPACK_TARE_BUILD [[${PROJECT_BINARY_DIR}]])
set(CPACK_TARE_LIBDIR [[${CMAKE_INSTALL_LIBDIR}]])
set(CPACK_TARE_STRIP [[${CMAKE_STRIP}]])
")
