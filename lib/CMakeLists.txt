file(GLOB sources CONFIGURE_DEPENDS */*.c)
add_library(gillnet_objects OBJECT ${sources})
target_include_directories(gillnet_objects PRIVATE . ${PROJECT_SOURCE_DIR}/include)

add_library(gillnet SHARED $<TARGET_OBJECTS:gillnet_objects>)
add_library(gillnet_static STATIC $<TARGET_OBJECTS:gillnet_objects>)
set_target_properties(gillnet PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
set_target_properties(gillnet_static PROPERTIES OUTPUT_NAME gillnet)
foreach(library gillnet gillnet_static)
    target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                 $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    target_link_libraries(${library} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
