# The oracle and its checks, which the fault tests and the fuzz targets use too.
add_library(engine_oracle STATIC characters.c naive.c plan.c forms.c generate.c)
target_include_directories(engine_oracle PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(engine_oracle PUBLIC gillnet_static Threads::Threads)

add_library(engine_trials STATIC trial.c shrink.c)
target_link_libraries(engine_trials PUBLIC engine_oracle cmocka)

foreach(suite differential contract)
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
