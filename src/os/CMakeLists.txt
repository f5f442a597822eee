tare_sources(.)
tare_marker_safe(*/clock.c linux/mappings.c windows/thread.c)
