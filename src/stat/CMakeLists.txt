tare_sources(. ON linux64)
if(WIN32)
	tare_source_files(portable.c)
endif()
