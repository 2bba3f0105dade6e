find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(redlock-bench floor.cpp library.cpp main.cpp measurement.cpp redsync.cpp)
target_link_libraries(redlock-bench
  PRIVATE redlock::redlock redlock_support CLI11::CLI11 nlohmann_json::nlohmann_json)
set_target_properties(redlock-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${REDLOCK_BIN}")
