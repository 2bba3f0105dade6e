add_library(redlock_support STATIC
  support/fault_proxy.cpp
  support/process.cpp
  support/redis_server.cpp)
target_include_directories(redlock_support PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(redlock_support
  PUBLIC Boost::headers Threads::Threads spdlog::spdlog
  PRIVATE PkgConfig::hiredis)
