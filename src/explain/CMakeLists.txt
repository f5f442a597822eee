tare_sources(decode ON linux64 windows)
tare_sources(. checks read replay ON linux64)
