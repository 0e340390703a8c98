if(NOT TARGET gillnet_app)
    return()
endif()

# Everything but main(), which the fuzzers replace.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
add_library(gillnet_inspector STATIC ${sources})
target_link_libraries(gillnet_inspector PUBLIC gillnet_app m)
foreach(name brotlidec crypto isal lzma nghttp2 pcap pcre2-8 z)
    find_library(GILLNET_LIB_${name} ${name})
    if(NOT GILLNET_LIB_${name})
        message(FATAL_ERROR "gillnet ids needs lib${name}: run `make packages`, or use -DGILLNET_IDS=OFF")
    endif()
    target_link_libraries(gillnet_inspector PUBLIC ${GILLNET_LIB_${name}})
endforeach()

add_executable(gillnet_ids main.c)
set_target_properties(gillnet_ids PROPERTIES OUTPUT_NAME gillnet-ids)
target_link_libraries(gillnet_ids PRIVATE gillnet_inspector)

install(TARGETS gillnet_ids)
