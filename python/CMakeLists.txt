# The extension uses only Python 3.11's stable ABI, and links against no Python library.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(gillnet_python MODULE ${sources})
target_include_directories(gillnet_python SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
target_compile_definitions(gillnet_python PRIVATE Py_LIMITED_API=0x030B0000 PY_SSIZE_T_CLEAN)
target_link_libraries(gillnet_python PRIVATE gillnet_static)
# Its copy of the library stays its own, whichever libgillnet the process also loads.
target_link_options(gillnet_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(gillnet_python PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so)

if(SKBUILD)
    install(TARGETS gillnet_python LIBRARY DESTINATION gillnet COMPONENT python)
endif()
