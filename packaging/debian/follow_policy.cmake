# Changes the staged files as Debian's policy asks, just before CPack packs them.
set(usr ${CPACK_TEMPORARY_DIRECTORY}/usr)
set(documents ${usr}/share/doc/tare)

function(run)
	execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# Debian's zsh looks in site-functions only under /usr/local.
file(RENAME ${usr}/share/zsh/site-functions ${usr}/share/zsh/vendor-completions)
file(RENAME ${documents}/LICENSE ${documents}/copyright)
file(CREATE_LINK copyright ${documents}/LICENSE SYMBOLIC)
configure_file(${CMAKE_CURRENT_LIST_DIR}/lintian-overrides ${usr}/share/lintian/overrides/tare
	COPYONLY)

string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${documents}/changelog "tare (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium\n\n"
	"  * Version ${CPACK_PACKAGE_VERSION}. See CHANGELOG.md.\n\n"
	" -- ${CPACK_DEBIAN_PACKAGE_MAINTAINER}  ${date}\n")

file(GLOB pages ${usr}/share/man/*/*)
run(gzip -9n ${documents}/changelog ${pages})

run(${CPACK_TARE_STRIP} --strip-debug --remove-section=.comment ${usr}/${CPACK_TARE_LIBDIR}/libtare.a)
# Whatever the umask was.
run(chmod -R u=rwX,go=rX ${usr})
