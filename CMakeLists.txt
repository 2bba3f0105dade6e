cmake_minimum_required(VERSION 3.25)
project(redlock VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Distributed locks over a quorum of independent Redis masters")

option(REDLOCK_DEVELOPER "Build the tests, examples and benchmark, with warnings as errors"
       ${PROJECT_IS_TOP_LEVEL})
option(REDLOCK_CLI "Build the redlock command" ${PROJECT_IS_TOP_LEVEL})
set(REDLOCK_SANITIZE "" CACHE STRING "What to pass to -fsanitize= in a developer build")
set(REDLOCK_BIN "${PROJECT_BINARY_DIR}/bin" CACHE PATH "Where the programs go")

find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS url)
find_package(spdlog 1.10 REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis>=0.14)
find_library(CCTZ_LIBRARY cctz REQUIRED) # Debian ships no package file for it.

if(REDLOCK_DEVELOPER)
  set(CMAKE_CXX_STANDARD 20)
  set(CMAKE_CXX_EXTENSIONS OFF)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(REDLOCK_SANITIZE)
    # Instrumentation makes GCC warn falsely, so warnings are left to the plain build.
    add_compile_options(-fsanitize=${REDLOCK_SANITIZE} -fno-sanitize-recover=all -g1
                        -fno-omit-frame-pointer -w)
    add_compile_definitions(_GLIBCXX_ASSERTIONS)
    add_link_options(-fsanitize=${REDLOCK_SANITIZE})
  else()
    add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow
                        -Wold-style-cast -Woverloaded-virtual -Werror)
    if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
      add_compile_options(-Wno-restrict) # It fires inside std::string: GCC bug 105329.
    endif()
  endif()
endif()

add_subdirectory(lib)
if(REDLOCK_CLI OR REDLOCK_DEVELOPER)
  add_subdirectory(lib/cli)
endif()

if(REDLOCK_DEVELOPER)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(docs/examples)
endif()
