cmake_minimum_required(VERSION 3.25)
project(redlock VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "Distributed locks over a quorum of independent Redis masters")

option(REDLOCK_CLI "Build the redlock command" ${PROJECT_IS_TOP_LEVEL})
option(REDLOCK_INSTALL "Add the rules for installing and for CPack" ${PROJECT_IS_TOP_LEVEL})
option(REDLOCK_DEVELOPER "Build the tests, examples and benchmark, with warnings as errors" OFF)
set(REDLOCK_BIN "${PROJECT_BINARY_DIR}/bin" CACHE PATH "Where the programs go")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(GNUInstallDirs)
find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS url)
find_package(OpenSSL 3 REQUIRED)
find_package(spdlog 1.10 REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(redlock_hiredis REQUIRED IMPORTED_TARGET hiredis>=0.14)
find_library(CCTZ_LIBRARY cctz REQUIRED) # Debian ships no package file for it.
pkg_search_module(redlock_lua QUIET IMPORTED_TARGET lua5.1 lua-5.1 lua51) # Redis's own version.
option(REDLOCK_TESTING "Add the target redlock::testing, which needs Lua 5.1" ${redlock_lua_FOUND})

if(REDLOCK_DEVELOPER)
  include(cmake/developer.cmake)
endif()

add_subdirectory(lib)
if(REDLOCK_TESTING OR REDLOCK_DEVELOPER)
  add_subdirectory(lib/testing)
endif()
if(REDLOCK_CLI OR REDLOCK_DEVELOPER)
  add_subdirectory(lib/cli)
endif()
if(REDLOCK_INSTALL)
  include(cmake/install.cmake)
endif()

if(REDLOCK_DEVELOPER)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(docs/examples)
endif()
