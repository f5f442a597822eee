tare_sources(. ON linux64)
tare_sources(windows ON windows)
if(WIN32)
	tare_source_files(bench.c command_line.c compare.c dispatch.c doctor.c job_flags.c
		launch_flags.c list.c stat.c)
endif()
