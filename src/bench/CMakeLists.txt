tare_sources(. harness report)
tare_sources(compare subjects ON linux64 windows)

# What is timed, and what is taken off it, must not depend on the kind of build.
set_source_files_properties(harness/clocks.c harness/cpu.c harness/subject.c PROPERTIES
	COMPILE_OPTIONS "-O2;-fno-sanitize=all;-fomit-frame-pointer;-fcf-protection=none")
