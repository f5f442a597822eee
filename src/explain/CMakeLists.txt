file(GLOB explain_sources CONFIGURE_DEPENDS *.c)
add_library(tare_explain OBJECT ${explain_sources})
target_include_directories(tare_explain
	PUBLIC . ../base ../model ${PROJECT_SOURCE_DIR}/include PRIVATE ${PFM_INCLUDE_DIR})
tare_add_part(command tare_explain)
