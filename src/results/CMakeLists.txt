tare_sources(. judge read write ON linux64)
if(NOT TARGET tare_results_part)
	tare_source_files(flaw.c percentiles.c ratios.c statistics.c
		write/regions_csv.c write/regions_json.c write/regions_text.c)
endif()
if(WIN32)
	tare_source_files(read/json_file.c read/saved.c read/benchmarks.c read/hyperfine.c
		write/document.c write/findings.c)
	tare_sources(judge)
endif()
