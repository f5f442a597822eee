tare_sources(. ON linux64 windows)
tare_sources(launcher runs ON linux64)
