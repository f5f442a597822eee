file(GLOB observers CONFIGURE_DEPENDS observers/*)
tare_sources(engine observers ${observers} ON linux64)
tare_sources(hosts/linux hosts/linux/region ON linux64)
tare_sources(hosts/linux/program hosts/linux/program/launcher hosts/linux/program/signals ON linux64)
tare_sources(hosts/linux/program/device ON linux64)

tare_marker_safe(*.c)
