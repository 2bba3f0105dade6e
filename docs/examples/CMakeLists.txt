foreach(example first_lock guarded_work account_mutex leader scheduled_report order_service)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE redlock::redlock)
  target_compile_options(${example} PRIVATE -O0)
endforeach()
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
target_link_libraries(order_service PRIVATE PkgConfig::prometheus)

foreach(example lost_lock_test orders_test tour)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE redlock::testing)
  target_compile_options(${example} PRIVATE -O0)
  add_test(NAME examples.${example} COMMAND ${example})
endforeach()
target_link_libraries(orders_test PRIVATE test_main)
target_link_libraries(tour PRIVATE test_main)

add_executable(demo demo.cpp)
target_link_libraries(demo PRIVATE redlock_support)
add_dependencies(demo scheduled_report)

add_test(NAME examples.demo COMMAND demo $<TARGET_FILE:scheduled_report>)
add_test(NAME examples.documents
         COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}"
                 -P "${PROJECT_SOURCE_DIR}/tests/examples/check_listings.cmake")

add_executable(run_examples "${PROJECT_SOURCE_DIR}/tests/examples/run_examples.cpp")
target_link_libraries(run_examples PRIVATE redlock_support test_main)
add_test(NAME examples.run
         COMMAND run_examples -- "${CMAKE_CURRENT_BINARY_DIR}")
set_tests_properties(examples.demo examples.run PROPERTIES TIMEOUT 120)
