tare_sources(. ON linux64 windows)
tare_sources(device ON linux64)
# It runs inside the translator, and is held to the same rules.
tare_marker_safe(device/*.c)
