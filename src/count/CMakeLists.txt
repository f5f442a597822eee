tare_sources(. backends events events/core ledger markers)
tare_sources(backends/perf ON linux)
tare_sources(backends/msr backends/soft ON linux64)
tare_sources(backends/step ON linux32 windows)
tare_sources(backends/driver backends/driver/service ON windows)

tare_marker_safe(ledger/tally.c
	markers/act.c markers/frames.c markers/markers.c markers/pairing.c markers/linux64/lead.c
	markers/*/platform.c
	backends/clock.c backends/stuck.c backends/*/read.c
	backends/perf/kernel.c backends/step/*.c
	backends/soft/signals.c backends/soft/tracer.c)
