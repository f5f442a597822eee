tare_sources(. reader writer ON linux64)
