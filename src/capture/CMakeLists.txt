tare_sources(. perf timer soft soft/collector soft/regions soft/stacks ON linux64)
# It runs once for each exit from a trace, and the program waits if it falls behind.
set_source_files_properties(soft/collector/decode.c PROPERTIES COMPILE_OPTIONS -O2)
