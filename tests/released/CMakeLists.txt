# The last release, from the repository's history.
set(release 7526047)
set(source "${CMAKE_CURRENT_BINARY_DIR}/source")
if(NOT EXISTS "${source}/CMakeLists.txt")
  execute_process(COMMAND git archive --output "${source}.tar" ${release}
                  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    message(WARNING "This checkout lacks commit ${release}, so the tests against it are left out.")
    return()
  endif()
  file(ARCHIVE_EXTRACT INPUT "${source}.tar" DESTINATION "${source}")
endif()

include(ExternalProject)
ExternalProject_Add(released_command
  SOURCE_DIR "${source}"
  BINARY_DIR "${CMAKE_CURRENT_BINARY_DIR}/build"
  CMAKE_ARGS "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}" -DCMAKE_BUILD_TYPE=None
             -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=20
  INSTALL_COMMAND ""
  LOG_CONFIGURE ON LOG_BUILD ON LOG_OUTPUT_ON_FAILURE ON)

# The programs of its documents, on today's library.
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
foreach(example first_lock guarded_work account_mutex leader scheduled_report order_service)
  add_executable(released_${example} "${source}/docs/examples/${example}.cpp")
  target_link_libraries(released_${example} PRIVATE redlock::redlock PkgConfig::prometheus)
  target_compile_options(released_${example} PRIVATE -O0)
  set_target_properties(released_${example} PROPERTIES OUTPUT_NAME ${example}
                        EXPORT_COMPILE_COMMANDS OFF)
endforeach()
add_test(NAME released.examples COMMAND run_examples -- "${CMAKE_CURRENT_BINARY_DIR}")
add_test(NAME released.demo COMMAND demo $<TARGET_FILE:released_scheduled_report>)
set_tests_properties(released.examples released.demo PROPERTIES TIMEOUT 120)
