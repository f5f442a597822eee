# It runs inside the translator as well as in kernels.
tare_sources(. ON linux64 windows)
tare_marker_safe(*.c)
