tare_sources(. figures flaw statistics write)
tare_sources(judge read ON linux64 windows)
