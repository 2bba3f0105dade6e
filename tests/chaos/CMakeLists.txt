add_executable(redlock-chaos-worker worker.cpp)
target_include_directories(redlock-chaos-worker PRIVATE ..)
target_link_libraries(redlock-chaos-worker PRIVATE redlock::redlock)

add_executable(redlock-chaos
  failovers.cpp faults.cpp main.cpp scenarios.cpp servers.cpp stage.cpp timeline.cpp)
target_link_libraries(redlock-chaos PRIVATE redlock::redlock redlock_checker redlock_support CLI11::CLI11)
add_dependencies(redlock-chaos redlock-chaos-worker)
set_target_properties(redlock-chaos redlock-chaos-worker
                      PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${REDLOCK_BIN}")

function(add_chaos_test name scenarios)
  add_test(NAME chaos.${name}
           COMMAND redlock-chaos --local --quick --seed 1 --output timelines --scenario ${scenarios})
  set_tests_properties(chaos.${name} PROPERTIES TIMEOUT 300)
endfunction()

add_chaos_test(nodes kill,restart,snapshot,rolling,pause,flush,evict,failover)
add_chaos_test(network disconnect,partition,one-way,delay,reset)
add_chaos_test(workers kill-holder,pause-holder,wall-clock,mixture)
add_chaos_test(shapes shared,slots,names,turns,linger)
add_chaos_test(recipes mutex,job,job-skew,job-deploy)
add_chaos_test(classic_crash crash-unguarded,crash-guarded,crash-max-ttls,crash-by-clock)
add_chaos_test(terms resize,wrong-lists,node-clock)
foreach(kind replicas sentinel cluster)
  add_chaos_test(${kind}_lost_master ${kind}-kill,${kind}-pause,${kind}-restart)
  add_chaos_test(${kind}_two_masters ${kind}-manual,${kind}-partition,${kind}-unguarded)
endforeach()
add_chaos_test(cluster_by_hand cluster-takeover,cluster-migrate,cluster-abort)
