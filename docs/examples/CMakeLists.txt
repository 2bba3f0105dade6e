foreach(example first_lock guarded_work worker)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE redlock::redlock)
endforeach()

add_executable(demo demo.cpp)
target_link_libraries(demo PRIVATE redlock_support)
add_dependencies(demo worker)

add_test(NAME examples.demo COMMAND demo $<TARGET_FILE:worker>)
add_test(NAME examples.documents
         COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}"
                 -P "${PROJECT_SOURCE_DIR}/tests/examples/check_listings.cmake")

add_executable(run_examples "${PROJECT_SOURCE_DIR}/tests/examples/run_examples.cpp")
target_link_libraries(run_examples PRIVATE redlock_support test_main)
add_test(NAME examples.run
         COMMAND run_examples -- $<TARGET_FILE:first_lock> $<TARGET_FILE:guarded_work>)
set_tests_properties(examples.demo examples.run PROPERTIES TIMEOUT 120)
