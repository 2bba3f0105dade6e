if(NOT redlock_lua_FOUND)
  message(FATAL_ERROR "redlock::testing needs Lua 5.1; on Debian, install liblua5.1-0-dev")
endif()

add_library(redlock_testing
  clients.cpp
  fake_server.cpp
  fake_server_info.cpp
  lua_scripts.cpp
  network.cpp
  nodes.cpp
  resp.cpp
  world.cpp)
add_library(redlock::testing ALIAS redlock_testing)

get_target_property(soversion redlock SOVERSION)
set_target_properties(redlock_testing PROPERTIES
  EXPORT_NAME testing
  OUTPUT_NAME redlock-testing
  VERSION ${PROJECT_VERSION}
  SOVERSION ${soversion}
  POSITION_INDEPENDENT_CODE ON
  UNITY_BUILD ON)
if(NOT REDLOCK_INSTALL) # A subproject builds it only if something links it.
  set_target_properties(redlock_testing PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
target_include_directories(redlock_testing
  PRIVATE "${PROJECT_SOURCE_DIR}/lib" "${PROJECT_BINARY_DIR}/lib")
target_link_libraries(redlock_testing PUBLIC redlock::redlock PRIVATE PkgConfig::redlock_lua)
