# tare.exe. It is linked from the library's objects, since it needs more than the public names.
set(src ${PROJECT_SOURCE_DIR}/src)

set(shared cpu_choice dispatch document flags json_file output stat/stat_portable)
list(TRANSFORM shared REPLACE "(.+)" "../\\1.c")
file(GLOB sources CONFIGURE_DEPENDS *.c json/*.c ../bench/*.c ../bench/windows/*.c ../compare/*.c
	../doctor/*.c)

add_executable(tare_cli ${sources} ${shared} ${src}/ports/port_model.c ${library_objects})
target_include_directories(tare_cli PRIVATE . json .. ../bench ${src}/base ${src}/bench
	${src}/count ${src}/count/windows ${src}/driver ${src}/explain ${src}/pmu ${src}/ports)
target_link_libraries(tare_cli PRIVATE tare_user_mode tare_model)
# runtime.c has the C library's functions take UTF-8. The harness's rows need Linux's stack.
target_link_options(tare_cli PRIVATE -municode "LINKER:--wrap=fopen,--wrap=getenv,--stack=8388608")
set_target_properties(tare_cli PROPERTIES OUTPUT_NAME tare ARCHIVE_OUTPUT_NAME tare_exe)
