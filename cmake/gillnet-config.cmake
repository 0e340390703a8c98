# Defines gillnet::gillnet, the shared library, and gillnet::static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/gillnet-targets.cmake)
