add_library(redlock_simulation STATIC failovers.cpp jobs.cpp nemesis.cpp scene.cpp simulation.cpp worker.cpp)
target_link_libraries(redlock_simulation PUBLIC redlock_checker redlock_sim)

add_executable(redlock-simulator main.cpp)
target_link_libraries(redlock-simulator PRIVATE redlock_simulation CLI11::CLI11)
set_target_properties(redlock-simulator PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${REDLOCK_BIN}")

foreach(first 1 251 501 751)
  add_test(NAME simulator.seeds_from_${first} COMMAND redlock-simulator --seed ${first} --count 250)
  set_tests_properties(simulator.seeds_from_${first} PROPERTIES TIMEOUT 300)
endforeach()
add_test(NAME simulator.jobs COMMAND redlock-simulator --jobs --count 100)
add_test(NAME simulator.failovers COMMAND redlock-simulator --failovers --count 100)
set_tests_properties(simulator.jobs simulator.failovers PROPERTIES TIMEOUT 300)
