# Installs the library, its header, its CMake package and its pkg-config file.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS amxkem ARCHIVE DESTINATION "${CMAKE_INSTALL_LIBDIR}"
                       PUBLIC_HEADER DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")

set(package "${PROJECT_BINARY_DIR}/package")
write_basic_package_version_file("${package}/amxkem-config-version.cmake" COMPATIBILITY SameMinorVersion)

# Not install(EXPORT), which under an absolute CMAKE_INSTALL_LIBDIR ignores `--prefix` and cannot be moved.
install(CODE "
  include([[${CMAKE_CURRENT_LIST_DIR}/write_package.cmake]])
  amxkem_write_package([[${CMAKE_CURRENT_LIST_DIR}]] [[${package}]]
    LIBDIR [[${CMAKE_INSTALL_LIBDIR}]] INCLUDEDIR [[${CMAKE_INSTALL_INCLUDEDIR}]]
    FILE_NAME [[$<TARGET_FILE_NAME:amxkem>]] LINK_NAME [[$<TARGET_FILE_BASE_NAME:amxkem>]]
    THREADS [[${CMAKE_THREAD_LIBS_INIT}]] VERSION [[${PROJECT_VERSION}]] DESCRIPTION [[${PROJECT_DESCRIPTION}]])")
install(FILES "${package}/amxkem-config.cmake" "${package}/amxkem-config-version.cmake"
        DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/amxkem")
install(FILES "${package}/amxkem.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
