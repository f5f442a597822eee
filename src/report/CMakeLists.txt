tare_sources(. exports page profile views ON linux64)

file(GLOB page_files page/page.*)
set_source_files_properties(page/files.S PROPERTIES OBJECT_DEPENDS "${page_files}"
	INCLUDE_DIRECTORIES ${CMAKE_CURRENT_SOURCE_DIR}/page)
