# Defines tare::tare, the shared library, and tare::static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/tare-targets.cmake)
