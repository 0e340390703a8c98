# A copy of the oracle whose own allocations bypass the injected faults.
set(exempt_oracle ${CMAKE_CURRENT_BINARY_DIR}/exempt_oracle.a)
foreach(call malloc calloc realloc mmap64 munmap pthread_create)
    list(APPEND renames --redefine-sym ${call}=__real_${call})
endforeach()
add_custom_command(OUTPUT ${exempt_oracle}
                   COMMAND ${CMAKE_OBJCOPY} ${renames} $<TARGET_FILE:engine_oracle> ${exempt_oracle}
                   DEPENDS engine_oracle)
add_custom_target(exempt_oracle DEPENDS ${exempt_oracle})

add_library(fault_support STATIC process.c)
target_link_libraries(fault_support PUBLIC gillnet_static)

gillnet_add_test(allocations SOURCES test_allocations.c LABELS threads
                 LIBRARIES fault_support ${exempt_oracle} Threads::Threads)
add_dependencies(test_allocations exempt_oracle standin)
gillnet_inject_faults(test_allocations)
gillnet_use_standin(allocations)

add_library(fault_rounds STATIC rounds.c)
target_link_libraries(fault_rounds PUBLIC fault_support)

gillnet_add_test(driver SOURCES test_driver.c LIBRARIES fault_rounds engine_trials LABELS threads)
add_dependencies(test_driver standin)
gillnet_inject_faults(test_driver)
gillnet_use_standin(driver)

gillnet_add_test(expression_faults SOURCES test_expression_faults.c LIBRARIES fault_rounds engine_trials)
add_dependencies(test_expression_faults standin)
gillnet_inject_faults(test_expression_faults)
gillnet_use_standin(expression_faults)

gillnet_add_gpu_test(fallback SOURCES test_fallback.c LIBRARIES fault_rounds engine_trials)
gillnet_inject_faults(test_fallback)
set_tests_properties(fallback PROPERTIES RUN_SERIAL ON)
set_tests_properties(fallback_standin PROPERTIES LABELS threads)

gillnet_add_test(files SOURCES test_files.c LIBRARIES fault_support engine_trials LABELS threads)
target_link_options(test_files PRIVATE LINKER:--wrap=read,--wrap=pread64,--wrap=write,--wrap=fsync
                    LINKER:--wrap=open64,--wrap=access,--wrap=linkat)

gillnet_add_test(limits SOURCES test_limits.c LIBRARIES fault_support)
