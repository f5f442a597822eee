# The .deb, for CPack.
set(CPACK_PACKAGE_FILE_NAME tare)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_INSTALL_CMAKE_PROJECTS "${CPACK_TARE_BUILD};tare;Unspecified;/")
# With DESTDIR, the prefix that goes into tare.pc is the real one.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/follow_policy.cmake)

# The address is the one in the project's commits, and takes no mail.
set(maintainer "The tare authors")
set(address maintainers@users.noreply.tare.example)
if(NOT "$ENV{DEBFULLNAME}" STREQUAL "")
	set(maintainer "$ENV{DEBFULLNAME}")
endif()
if(NOT "$ENV{DEBEMAIL}" STREQUAL "")
	set(address "$ENV{DEBEMAIL}")
endif()
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "${maintainer} <${address}>")
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)

# dpkg-shlibdeps finds what is linked. These libraries are loaded on first use, and
# `tare bench --asm` runs the assembler. Debian 13 and Ubuntu 24.04 renamed libdw1 and libelf1.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS
	"binutils, libdw1t64 | libdw1, libelf1t64 | libelf1, libpfm4, libzstd1, zlib1g")
# libstdc++ demangles C++ names, and libtare.a is linked with -lZydis.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libstdc++6, libzydis-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "gcc | c-compiler, pkg-config, zlib1g-dev")

set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
# Policy wants the trigger, though CPack also runs ldconfig from scripts.
file(WRITE ${CPACK_TARE_BUILD}/debian/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CPACK_TARE_BUILD}/debian/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
