find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(redlock-bench
  crowd.cpp delay_proxy.cpp failover.cpp floor.cpp growth.cpp library.cpp main.cpp measurement.cpp
  output.cpp overload.cpp plot.cpp redsync.cpp renewal.cpp scenarios.cpp testbed.cpp)
target_include_directories(redlock-bench PRIVATE "${PROJECT_SOURCE_DIR}/lib")
target_link_libraries(redlock-bench
  PRIVATE redlock::redlock redlock_support CLI11::CLI11 nlohmann_json::nlohmann_json)
set_target_properties(redlock-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${REDLOCK_BIN}")
add_dependencies(redlock-bench redlock_cli)
