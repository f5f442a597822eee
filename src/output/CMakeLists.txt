tare_sources(. ON linux64 windows)
