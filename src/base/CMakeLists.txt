tare_sources(.)
tare_marker_safe(windows/thread_local.c)
