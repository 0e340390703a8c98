# The oracle and its checks, which the fault tests and the fuzz targets use too.
add_library(engine_oracle STATIC characters.c naive.c naive_entry.c naive_indicator.c naive_place.c
            naive_loose.c naive_spellings.c plan.c forms.c generate.c generate_indicators.c)
target_link_libraries(engine_oracle PUBLIC gillnet_static Threads::Threads)

add_library(engine_trials STATIC trial.c shrink.c)
target_link_libraries(engine_trials PUBLIC engine_oracle cmocka)

set(suites differential contract indicator_contract loose expression_contract)
# Only the machine's own architecture has PCRE2.
if(NOT CMAKE_CROSSCOMPILING)
    list(APPEND suites expressions)
endif()

foreach(suite ${suites})
    gillnet_add_test(${suite} SOURCES test_${suite}.c LIBRARIES engine_trials LABELS engine threads)
    set_tests_properties(${suite} PROPERTIES ENVIRONMENT GILLNET_TEST_ENGINES=cpu,auto)

    add_test(NAME ${suite}_gpu COMMAND test_${suite} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${suite}_gpu PROPERTIES
                         LABELS gpu SKIP_RETURN_CODE 77 ENVIRONMENT GILLNET_TEST_ENGINES=gpu)

    # The stand-in runs kernels thread by thread, so it gets a share of the rounds.
    add_dependencies(test_${suite} standin)
    add_test(NAME ${suite}_standin COMMAND test_${suite} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${suite}_standin PROPERTIES
                         ENVIRONMENT "GILLNET_TEST_ENGINES=gpu;GILLNET_TEST_SCALE=0.05")
    gillnet_use_standin(${suite}_standin)
endforeach()

# Its scans are few, so the stand-in can take more of them.
set_property(TEST loose_standin APPEND PROPERTY ENVIRONMENT GILLNET_TEST_SCALE=0.2)

# As on a T4. Lists with short patterns need the most of its shared memory.
add_test(NAME differential_64k_standin COMMAND test_differential WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(differential_64k_standin PROPERTIES ENVIRONMENT
                     "GILLNET_TEST_ENGINES=gpu;GILLNET_TEST_SCALE=0.1;GILLNET_TEST_ONLY=*short*")
gillnet_use_standin(differential_64k_standin)
set_property(TEST differential_64k_standin APPEND PROPERTY ENVIRONMENT_MODIFICATION
             GILLNET_STANDIN=string_append:,shared=65536)

# Enough random plans to reach most kinds of probe.
add_test(NAME random_plans_standin COMMAND test_differential WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(random_plans_standin PROPERTIES ENVIRONMENT
                     "GILLNET_TEST_ENGINES=gpu;GILLNET_TEST_SCALE=0.5;GILLNET_TEST_ONLY=every_prefilter*")
gillnet_use_standin(random_plans_standin)

gillnet_add_test(plans SOURCES test_plans.c LIBRARIES engine_trials)
if(NOT CMAKE_CROSSCOMPILING)
    target_sources(test_expressions PRIVATE expression_cases.c expression_oracle.c)
    target_link_libraries(test_expressions PRIVATE pcre2-8)

    add_executable(print_spans print_spans.c)
    set_target_properties(print_spans PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
    target_link_libraries(print_spans PRIVATE gillnet_static)
    gillnet_add_pytest(conformance test_conformance.py LABELS engine)

    gillnet_add_gpu_test(saved_tables SOURCES test_saved_tables.c LIBRARIES engine_trials z)
endif()

# These objects take the place of the library's own. Any x86 with BMI2 then has "avx512".
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT GILLNET_SANITIZE MATCHES thread)
    set(cpu ${PROJECT_SOURCE_DIR}/lib/engine/cpu)
    add_library(emulated_avx512 OBJECT ${cpu}/avx512.c ${cpu}/isa.c)
    target_include_directories(emulated_avx512 PRIVATE emulated ${PROJECT_SOURCE_DIR}/include)
    target_compile_options(emulated_avx512 PRIVATE -Wno-psabi
                           "-D__builtin_cpu_supports(feature)=__builtin_cpu_supports(\"bmi2\")")
    set_target_properties(emulated_avx512 PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    set_source_files_properties(${cpu}/avx512.c PROPERTIES COMPILE_OPTIONS -mbmi2)
    gillnet_add_test(emulated_avx512 SOURCES test_differential.c LIBRARIES emulated_avx512 engine_trials)
    set_tests_properties(emulated_avx512 PROPERTIES
                         ENVIRONMENT "GILLNET_TEST_ENGINES=avx512;GILLNET_TEST_SCALE=0.2")
endif()
