tare_sources(.)
