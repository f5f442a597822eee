file(GLOB parts CONFIGURE_DEPENDS observers/* hosts/linux/program/*)
tare_sources(engine observers hosts/linux hosts/linux/region hosts/linux/program ${parts} ON linux64)
tare_marker_safe(*.c)
