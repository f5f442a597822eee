# Defines tare::tare, which is the shared library, tare::static and, on x86-64, tare::command.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/tare-targets.cmake)
