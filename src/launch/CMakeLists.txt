tare_sources(. runs launcher ON linux64)
tare_sources(windows ON windows)
