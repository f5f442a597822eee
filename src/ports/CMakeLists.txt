add_library(tare_port_model OBJECT port_model.c)
target_include_directories(tare_port_model PRIVATE ../pmu ../model)
tare_add_part(command tare_port_model)

add_library(tare_port_dev_cpu OBJECT port_dev_cpu.c)
target_include_directories(tare_port_dev_cpu PRIVATE ../pmu)
target_compile_options(tare_port_dev_cpu PRIVATE ${marker_safe_flags})
tare_add_part(library tare_port_dev_cpu)
