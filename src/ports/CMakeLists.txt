add_library(tare_port_model OBJECT port_model.c)
target_include_directories(tare_port_model PRIVATE ../pmu ../model)
