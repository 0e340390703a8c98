gillnet_add_gpu_test(gpu_layer SOURCES main.c test_appender.c test_buffers.c test_modules.c test_strings.c
                     LIBRARIES Threads::Threads)
gillnet_embed_kernels(test_gpu_layer kernels.cu layer_test_kernels)
set_tests_properties(gpu_layer_standin PROPERTIES LABELS threads)

gillnet_add_test(gpu_faults SOURCES test_faults.c LIBRARIES fault_rounds)
gillnet_inject_faults(test_gpu_faults)
gillnet_use_standin(gpu_faults)
add_dependencies(test_gpu_faults standin)

set(examples ${PROJECT_SOURCE_DIR}/examples/gpu)
set(built ${PROJECT_BINARY_DIR}/examples)
foreach(example word_list vector_add)
    add_executable(${example} ${examples}/${example}.c)
    target_link_libraries(${example} PRIVATE gillnet)
    set_target_properties(${example} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${built})
endforeach()
if(GILLNET_HAVE_KERNELS AND NOT GILLNET_SANITIZE)
    add_custom_command(
        OUTPUT ${built}/palindromes ${built}/vector_add_kernel.ptx
        COMMAND ${GILLNET_NVCC} -I${PROJECT_SOURCE_DIR}/include ${examples}/palindromes.cu
                $<TARGET_FILE:gillnet_static> -o ${built}/palindromes
        COMMAND ${GILLNET_NVCC} -ptx ${examples}/vector_add_kernel.cu -o ${built}/vector_add_kernel.ptx
        DEPENDS ${examples}/palindromes.cu ${examples}/vector_add_kernel.cu gillnet_static)
    add_custom_target(cuda_examples ALL DEPENDS ${built}/palindromes)
endif()

if(TARGET gillnet_cli)
    gillnet_add_pytest(gpu_tools . LABELS gpu)
    gillnet_add_pytest(gpu_tools_standin .)
    gillnet_use_standin(gpu_tools_standin)
endif()
