# Installs the command, its man pages and completion, the docs, and the sources that users copy.
set_target_properties(tare_cli PROPERTIES EXPORT_NAME command)
install(TARGETS tare_cli EXPORT tare)

set(documents ${CMAKE_INSTALL_DATAROOTDIR}/doc/tare)
set(sources ${CMAKE_INSTALL_DATADIR}/tare)

# The pages and the completion are made from --help, so the command has to run here.
if(NOT CMAKE_CROSSCOMPILING)
	set(man ${PROJECT_BINARY_DIR}/man)
	set(completion ${PROJECT_BINARY_DIR}/completion)
	file(GLOB inputs CONFIGURE_DEPENDS README.md docs/*.md include/*.h src/pmu/pmu.h
		packaging/*.awk packaging/man/* packaging/completion/*)
	add_custom_command(OUTPUT ${man}/man1/tare.1 ${completion}/tare.bash ${completion}/tare.zsh
		COMMAND sh packaging/man/make-pages $<TARGET_FILE:tare_cli> ${documents}/docs ${man}
		COMMAND sh packaging/completion/make-scripts $<TARGET_FILE:tare_cli> ${completion}
		DEPENDS tare_cli ${inputs}
		WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
		COMMENT "Writing the man pages and the completion" VERBATIM)
	add_custom_target(tare_manual ALL DEPENDS ${man}/man1/tare.1)
	add_dependencies(tare_products tare_manual)

	install(DIRECTORY ${man}/ TYPE MAN)
	install(FILES ${completion}/tare.bash RENAME tare
		DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
	install(FILES ${completion}/tare.zsh RENAME _tare
		DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
endif()

# They keep their places in the tree, since the examples' makefiles and the docs' links go by those.
set(unwanted REGEX "/(CMakeLists\\.txt|tidy-flags|\\.clang-tidy)$" EXCLUDE)
install(DIRECTORY examples DESTINATION ${sources} ${unwanted})
install(DIRECTORY src/pmu src/model DESTINATION ${sources}/src ${unwanted})
install(FILES src/ports/port_model.c src/ports/port_model.h DESTINATION ${sources}/src/ports)
install(DIRECTORY bindings include DESTINATION ${sources})
install(DIRECTORY docs DESTINATION ${documents})
install(FILES README.md CHANGELOG.md LICENSE DESTINATION ${documents})

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links)
foreach(name bindings examples include src)
	file(RELATIVE_PATH target /${documents} /${sources}/${name})
	file(CREATE_LINK ${target} ${PROJECT_BINARY_DIR}/links/${name} SYMBOLIC)
	install(FILES ${PROJECT_BINARY_DIR}/links/${name} DESTINATION ${documents})
endforeach()
