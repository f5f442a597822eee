tare_sources(. flaw statistics write)
tare_sources(judge read ON linux64 windows)
