tare_sources(.)
tare_marker_safe(*/clock.c */process.c windows/thread_local.c)
