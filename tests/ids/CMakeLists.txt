if(NOT TARGET gillnet_ids)
    return()
endif()

gillnet_add_faulty_program(gillnet-ids-faulty gillnet_ids)
gillnet_add_pytest(ids_keywords test_keywords.py)
gillnet_add_pytest(ids_command test_command.py)
gillnet_add_pytest(ids_limits test_limits.py)
gillnet_add_pytest(ids_selection test_selection.py)
gillnet_add_pytest(ids_shared test_shared.py)
gillnet_add_pytest(ids_streams test_streams.py LABELS threads)
gillnet_add_pytest(ids_live test_live.py LABELS threads)

foreach(suite keywords selection streams shared)
    gillnet_add_pytest(ids_${suite}_gpu test_${suite}.py LABELS gpu)
    set_property(TEST ids_${suite}_gpu APPEND PROPERTY ENVIRONMENT GILLNET_TEST_ENGINES=gpu)
endforeach()

function(add_inspector_fuzzer name longest)
    gillnet_add_fuzzer(${name} SEEDS fuzz/seeds/${name} SOURCES ${ARGN}
                       LIBRARIES gillnet_inspector OPTIONS -max_len=${longest})
    # The library has a base/ too.
    target_include_directories(fuzz_${name} BEFORE PRIVATE ${PROJECT_SOURCE_DIR}/ids)
endfunction()

foreach(name rules packets reassembly)
    add_inspector_fuzzer(${name} 3000 fuzz/fuzz_${name}.c fuzz/harness.c)
endforeach()
foreach(name dns tls http smtp ftp ssh)
    add_inspector_fuzzer(${name} 2000 fuzz/fuzz_parser.c)
    string(TOUPPER ${name} protocol)
    target_compile_definitions(fuzz_${name} PRIVATE FUZZED_PROTOCOL=PROTOCOL_${protocol})
endforeach()
