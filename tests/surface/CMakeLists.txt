gillnet_add_pytest(surface test_surface.py)
set_property(TEST surface APPEND PROPERTY ENVIRONMENT GILLNET_BUILD=${PROJECT_BINARY_DIR}
             GILLNET_LIBDIR=${CMAKE_INSTALL_LIBDIR})
# A sanitized library cannot be linked into an ordinary program.
if(GILLNET_SANITIZE)
    set_tests_properties(surface PROPERTIES DISABLED ON)
endif()
