if(NOT TARGET gillnet_cli)
    return()
endif()

gillnet_add_faulty_program(gillnet-faulty gillnet_cli)

# libarchive does not survive every failed allocation, so a copy whose own never fail comes first.
if(GILLNET_LIB_archive MATCHES "\\.a$")
    set(exempt_archive ${CMAKE_CURRENT_BINARY_DIR}/exempt_archive.a)
    foreach(call malloc calloc realloc strdup)
        list(APPEND renames --redefine-sym ${call}=__real_${call})
    endforeach()
    add_custom_command(OUTPUT ${exempt_archive} DEPENDS ${GILLNET_LIB_archive}
                       COMMAND ${CMAKE_OBJCOPY} ${renames} ${GILLNET_LIB_archive} ${exempt_archive})
    add_custom_target(exempt_archive DEPENDS ${exempt_archive})
    add_dependencies(gillnet-faulty exempt_archive)
    target_link_libraries(gillnet-faulty PRIVATE gillnet_io ${exempt_archive})
endif()

foreach(suite archives compressed corpus encodings expressions output_folder faults feeds fields fields_json fields_tables grep grep_differential grep_expressions grep_fields hunt indicator_properties limits lists loose options replace scan scan_output tutorial unicode)
    gillnet_add_pytest(cli_${suite} test_${suite}.py)
endforeach()
set_property(TEST cli_archives cli_compressed cli_encodings cli_fields_json cli_fields_tables cli_grep cli_output_folder cli_scan cli_scan_output PROPERTY LABELS threads)
set_property(TEST cli_faults cli_limits PROPERTY LABELS slow)

# The searches again on the GPU engine, where each run pays for starting the driver.
foreach(suite corpus expressions fields fields_json fields_tables grep grep_differential grep_expressions hunt indicator_properties loose replace scan unicode)
    gillnet_add_pytest(cli_${suite}_gpu test_${suite}.py LABELS gpu)
    set_property(TEST cli_${suite}_gpu APPEND PROPERTY ENVIRONMENT
                 GILLNET_TEST_ENGINES=gpu GILLNET_TEST_SCALE=0.1)
endforeach()

gillnet_add_test(json_writer SOURCES test_json_writer.c LIBRARIES gillnet_app jansson)

gillnet_add_pytest(cli_standin test_standin.py LABELS slow)
gillnet_use_standin(cli_standin)

foreach(name unpacking fields small_files)
    gillnet_add_pytest(cli_packed_${name}_gpu test_gpu_${name}.py LABELS gpu)
    gillnet_add_pytest(cli_packed_${name}_standin test_gpu_${name}.py LABELS slow threads)
    gillnet_use_standin(cli_packed_${name}_standin)
    set_property(TEST cli_packed_${name}_standin APPEND PROPERTY ENVIRONMENT
                 GILLNET_TEST_ENGINES=gpu GILLNET_TEST_SCALE=0.05)
    set_property(TEST cli_packed_${name}_gpu APPEND PROPERTY ENVIRONMENT
                 GILLNET_TEST_ENGINES=gpu GILLNET_TEST_SCALE=0.1)
endforeach()
