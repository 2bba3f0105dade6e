cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(redlock GIT_REPOSITORY "${REPOSITORY}" GIT_TAG main)
  FetchContent_MakeAvailable(redlock)
else()
  find_package(redlock 0.1 REQUIRED) # As a user of that version wrote it.
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE redlock::redlock)

add_executable(its_test its_test.cpp)
target_link_libraries(its_test PRIVATE redlock::testing)
