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
target_include_directories(fault_support PRIVATE ..)
target_link_libraries(fault_support PUBLIC gillnet_static)

gillnet_add_test(allocations SOURCES test_allocations.c LABELS threads
                 LIBRARIES fault_support ${exempt_oracle} Threads::Threads)
add_dependencies(test_allocations exempt_oracle standin)
gillnet_inject_faults(test_allocations)
gillnet_use_standin(allocations)

gillnet_add_test(files SOURCES test_files.c LIBRARIES fault_support engine_trials LABELS threads)
target_link_options(test_files PRIVATE LINKER:--wrap=read,--wrap=pread64,--wrap=write,--wrap=fsync)

gillnet_add_test(limits SOURCES test_limits.c LIBRARIES fault_support)
