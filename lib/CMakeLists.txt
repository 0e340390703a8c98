file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(gillnet_objects OBJECT ${sources})
target_include_directories(gillnet_objects PRIVATE ${PROJECT_SOURCE_DIR}/include)
gillnet_embed_kernels(gillnet_objects engine/cuda/kernels.cu gn_engine_kernels)
gillnet_embed_kernels(gillnet_objects engine/cuda/expression_kernels.cu gn_expression_kernels)

# Only these files may use the wider instructions: cpu/isa.c calls them if the machine has those.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(avx2 -mavx2 -mbmi -mbmi2 -mpopcnt)
    set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vbmi -mavx512vbmi2)
    set_source_files_properties(engine/cpu/avx2.c engine/cpu/classes_avx2.c
                                PROPERTIES COMPILE_OPTIONS "${avx2}")
    set_source_files_properties(engine/cpu/avx512.c engine/cpu/classes_avx512.c
                                PROPERTIES COMPILE_OPTIONS "${avx512}")
endif()

add_library(gillnet SHARED $<TARGET_OBJECTS:gillnet_objects>)
add_library(gillnet_static STATIC $<TARGET_OBJECTS:gillnet_objects>)
set_target_properties(gillnet PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
set_target_properties(gillnet_static PROPERTIES OUTPUT_NAME gillnet)
foreach(library gillnet gillnet_static)
    target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                 $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    target_link_libraries(${library} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
