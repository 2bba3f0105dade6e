add_library(redlock_simulation STATIC
  auditor.cpp
  failovers.cpp
  forgetting.cpp
  jobs.cpp
  nemesis.cpp
  records.cpp
  released_instance.cpp
  rivals.cpp
  scene.cpp
  simulation.cpp
  terms.cpp
  two_masters.cpp
  worker.cpp)
target_link_libraries(redlock_simulation PUBLIC redlock_checker redlock_sim)
set_target_properties(redlock_simulation PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 7)

add_executable(redlock-simulator main.cpp)
target_link_libraries(redlock-simulator PRIVATE redlock_simulation CLI11::CLI11)
set_target_properties(redlock-simulator PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${REDLOCK_BIN}")

foreach(first 1 51 101)
  add_test(NAME simulator.seeds_from_${first} COMMAND redlock-simulator --seed ${first} --count 50)
  set_tests_properties(simulator.seeds_from_${first} PROPERTIES TIMEOUT 300)
endforeach()
