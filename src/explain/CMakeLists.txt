tare_sources(. checks read replay run ON linux64)
