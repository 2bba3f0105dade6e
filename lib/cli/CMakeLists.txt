find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(redlock_cli
  arguments.cpp
  command_line.cpp
  diagnostics.cpp
  guardian.cpp
  main.cpp
  nesting.cpp
  password_file.cpp
  process_tree.cpp
  queries.cpp
  running.cpp
  signals.cpp
  supervisor.cpp
  survival.cpp
  views.cpp)
target_compile_definitions(redlock_cli PRIVATE REDLOCK_VERSION="${PROJECT_VERSION}")
target_include_directories(redlock_cli PRIVATE ..)
target_link_libraries(redlock_cli PRIVATE redlock::redlock CLI11::CLI11 nlohmann_json::nlohmann_json)
set_target_properties(redlock_cli PROPERTIES OUTPUT_NAME redlock
                      RUNTIME_OUTPUT_DIRECTORY "${REDLOCK_BIN}")
