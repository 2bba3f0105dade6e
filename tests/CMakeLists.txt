find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS unit_test_framework)

# Real servers, processes and faults: for tests, the demo and the benchmark.
add_library(redlock_support STATIC
  support/certificates.cpp
  support/deployment.cpp
  support/fault_proxy.cpp
  support/process.cpp
  support/redis_server.cpp
  support/route_table.cpp)
target_include_directories(redlock_support
  PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/lib")
target_link_libraries(redlock_support
  PUBLIC Boost::headers Threads::Threads spdlog::spdlog
  PRIVATE PkgConfig::redlock_hiredis)

foreach(shim clock_shim route_shim)
  add_library(${shim} MODULE support/${shim}.cpp)
  target_include_directories(${shim} PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_compile_options(${shim} PRIVATE -fno-sanitize=all)
  target_link_options(${shim} PRIVATE -fno-sanitize=all)
  set_target_properties(${shim} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${REDLOCK_BIN}")
  string(TOUPPER "REDLOCK_${shim}" macro)
  target_compile_definitions(redlock_support PRIVATE ${macro}="$<TARGET_FILE:${shim}>")
  add_dependencies(redlock_support ${shim})
endforeach()

# The engine among fake servers, on a virtual clock.
add_library(redlock_sim STATIC
  sim/client.cpp
  sim/connection.cpp
  sim/job_instance.cpp
  sim/replica_group.cpp
  sim/world.cpp)
target_include_directories(redlock_sim
  PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/lib" "${PROJECT_BINARY_DIR}/lib")
target_link_libraries(redlock_sim PUBLIC redlock::testing)

# Judges a history. It knows nothing of the library.
add_library(redlock_checker STATIC checker/checker.cpp)
target_include_directories(redlock_checker PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(redlock_checker PRIVATE spdlog::spdlog)

add_subdirectory(chaos)
add_subdirectory(misuse)
add_subdirectory(package)
add_subdirectory(released)
add_subdirectory(simulator)

add_library(test_main OBJECT main.cpp)
target_link_libraries(test_main PUBLIC Boost::unit_test_framework)

# Each NAME.cpp in the folder holds the suite NAME_tests, which becomes the test FOLDER.NAME.
function(add_test_folder folder)
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE test_main ${ARGN})
  # Parsing Asio and Boost.Test once for each file, and optimizing them, would be most of the build.
  set_target_properties(${folder}_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)
  if(NOT REDLOCK_SANITIZE) # Instrumenting unoptimized code takes longer still.
    target_compile_options(${folder}_tests PRIVATE -O0)
  endif()
  list(FILTER sources EXCLUDE REGEX "/common.cpp$")
  foreach(source IN LISTS sources)
    get_filename_component(name "${source}" NAME_WE)
    add_test(NAME ${folder}.${name} COMMAND ${folder}_tests --run_test=${name}_tests)
    set_tests_properties(${folder}.${name} PROPERTIES TIMEOUT 300)
  endforeach()
endfunction()

add_test_folder(unit redlock_simulation "${CCTZ_LIBRARY}")
add_test_folder(recipes redlock::testing)
target_include_directories(recipes_tests PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
add_test_folder(integration redlock_sim redlock_support ${CMAKE_DL_LIBS})
add_test_folder(command redlock::redlock redlock_support nlohmann_json::nlohmann_json)
target_compile_definitions(integration_tests PRIVATE REDLOCK_ROOT="${PROJECT_SOURCE_DIR}"
                           REDLOCK_PLUG_IN="$<TARGET_FILE:plug_in>")
add_dependencies(integration_tests plug_in)
target_compile_definitions(command_tests PRIVATE REDLOCK_BIN="${REDLOCK_BIN}"
                           REDLOCK_ROOT="${PROJECT_SOURCE_DIR}"
                           REDLOCK_EXAMPLES="${PROJECT_BINARY_DIR}/docs/examples")
add_dependencies(command_tests redlock_cli redlock-bench order_service)
if(TARGET released_command)
  target_compile_definitions(command_tests PRIVATE REDLOCK_RELEASED="${CMAKE_CURRENT_BINARY_DIR}/released")
  add_dependencies(command_tests released_command)
endif()

# Every build compiles the fuzz targets, and one with libFuzzer's instrumentation links them.
foreach(target replies witnesses cron addresses)
  if(REDLOCK_SANITIZE MATCHES fuzzer)
    add_executable(fuzz_${target} fuzz/${target}.cpp)
    target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${target} OBJECT fuzz/${target}.cpp)
  endif()
  target_link_libraries(fuzz_${target} PRIVATE redlock_sim)
endforeach()
