tare_sources(. device ON linux64)
if(WIN32)
	tare_source_files(cpu_choice.c)
endif()
# It runs inside the translator, and is held to the same rules.
tare_marker_safe(device/*.c)
