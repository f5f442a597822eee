tare_sources(. cpu machine ON linux64 windows)
