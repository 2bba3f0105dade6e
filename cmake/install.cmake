include(CMakePackageConfigHelpers)

install(TARGETS redlock EXPORT redlock-targets)
install(DIRECTORY include/ TYPE INCLUDE)
if(TARGET redlock_cli)
  install(TARGETS redlock_cli)
  install(FILES "${PROJECT_BINARY_DIR}/redlock.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1" OPTIONAL)
  install(FILES "${PROJECT_BINARY_DIR}/redlock.bash" RENAME redlock OPTIONAL
          DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
  if(BUILD_SHARED_LIBS)
    set_target_properties(redlock_cli PROPERTIES INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
  endif()
endif()

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/redlock")
install(EXPORT redlock-targets NAMESPACE redlock:: DESTINATION "${package_folder}")
configure_file(cmake/redlock-config.cmake.in redlock-config.cmake @ONLY)
write_basic_package_version_file(redlock-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/redlock-config.cmake"
              "${PROJECT_BINARY_DIR}/redlock-config-version.cmake"
        DESTINATION "${package_folder}")

# The paths are relative to the file, so that the prefix can be chosen when installing.
file(RELATIVE_PATH pc_includedir "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig"
     "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
if(NOT BUILD_SHARED_LIBS)
  set(pc_requires "hiredis openssl")
  set(pc_libs "-lboost_url -lcctz")
endif()
configure_file(cmake/redlock.pc.in redlock.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/redlock.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

if(TARGET redlock_testing)
  install(TARGETS redlock_testing EXPORT redlock-testing-targets)
  install(EXPORT redlock-testing-targets NAMESPACE redlock:: DESTINATION "${package_folder}")
  if(NOT BUILD_SHARED_LIBS)
    set(pc_lua "${redlock_lua_MODULE_NAME}")
  endif()
  configure_file(cmake/redlock-testing.pc.in redlock-testing.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/redlock-testing.pc"
          DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(boost "${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR}")
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The redlock project")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ${BUILD_SHARED_LIBS})
  set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata)
  # The command needs none of these, but compiling against the library does.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libboost${boost}-dev, libboost-url${boost}-dev, \
libcctz-dev, libhiredis-dev, liblua5.1-0-dev, libspdlog-dev, libssl-dev, pkg-config")
  include(CPack)
endif()
