tare_sources(. ON linux64)
