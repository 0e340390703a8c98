# Installs the library, its headers, a pkg-config file and a CMake package.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/gillnet)

set_target_properties(gillnet_static PROPERTIES EXPORT_NAME static)
install(TARGETS gillnet gillnet_static EXPORT gillnet-targets)
install(DIRECTORY include/gillnet TYPE INCLUDE)
install(EXPORT gillnet-targets NAMESPACE gillnet:: DESTINATION ${package_folder})

write_basic_package_version_file(gillnet-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/gillnet-config.cmake ${PROJECT_BINARY_DIR}/gillnet-config-version.cmake
        DESTINATION ${package_folder})

# Paths are relative to the file, so the installed tree can move.
file(RELATIVE_PATH headers_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/gillnet.pc.in gillnet.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gillnet.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
