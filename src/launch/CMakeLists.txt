tare_sources(. runs ON linux64)
tare_sources(windows ON windows)
