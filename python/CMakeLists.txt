# The extension uses only Python 3.11's stable ABI, and links against no Python library.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(gillnet_python_objects OBJECT ${sources})
target_include_directories(gillnet_python_objects SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
target_compile_definitions(gillnet_python_objects PRIVATE Py_LIMITED_API=0x030B0000 PY_SSIZE_T_CLEAN)
target_link_libraries(gillnet_python_objects PUBLIC gillnet_io)

function(add_extension name)
    add_library(${name} MODULE ${ARGN})
    target_link_libraries(${name} PRIVATE gillnet_python_objects)
    # Its copy of the library stays its own, whichever libgillnet the process also loads.
    target_link_options(${name} PRIVATE LINKER:--exclude-libs,ALL)
    # See native/standard_streams.c.
    target_link_options(${name} PRIVATE LINKER:--wrap=stdin,--wrap=stdout,--wrap=stderr)
    set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX .abi3.so)
endfunction()

add_extension(gillnet_python)
set_target_properties(gillnet_python PROPERTIES OUTPUT_NAME _native)

if(SKBUILD)
    install(TARGETS gillnet_python LIBRARY DESTINATION gillnet COMPONENT python)
    # The program itself goes on the PATH: a Python script round it would be most of a small search.
    install(TARGETS gillnet_cli RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)

    # Debian has no static ISA-L, so each of the two carries a copy where its dlopen() looks first.
    find_library(GILLNET_LIB_isal NAMES libisal.so.2 REQUIRED)
    file(REAL_PATH ${GILLNET_LIB_isal} isal)
    foreach(folder gillnet ${SKBUILD_DATA_DIR}/lib/gillnet)
        install(FILES ${isal} DESTINATION ${folder} RENAME libisal.so.2 COMPONENT python)
    endforeach()
    set_target_properties(gillnet_python PROPERTIES INSTALL_RPATH $ORIGIN)
    set_target_properties(gillnet_cli PROPERTIES INSTALL_RPATH $ORIGIN/../lib/gillnet)

    include(Licenses.cmake)
endif()

if(GILLNET_TESTS)
    # tests/test_failures.py calls its fail_call() through ctypes.
    add_extension(gillnet_python_faulty)
    gillnet_inject_faults(gillnet_python_faulty)
    set_target_properties(gillnet_python_faulty PROPERTIES C_VISIBILITY_PRESET default)
endif()
