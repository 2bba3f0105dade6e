find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(redlock_cli
  arguments.cpp
  command_line.cpp
  diagnostics.cpp
  formats.cpp
  guardian.cpp
  job_views.cpp
  main.cpp
  manual.cpp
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

if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(
    TARGET redlock_cli POST_BUILD
    COMMAND "$<TARGET_FILE:redlock_cli>" --man-page > "${PROJECT_BINARY_DIR}/redlock.1"
    COMMAND "$<TARGET_FILE:redlock_cli>" --bash-completion > "${PROJECT_BINARY_DIR}/redlock.bash")
endif()
