# So that it is linted, and compiled with warnings.
add_library(consumer OBJECT consumer/main.cpp)
target_link_libraries(consumer PRIVATE redlock::redlock)

foreach(way installed fetched)
  add_test(NAME package.${way}
           COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check" ${way} "${PROJECT_BINARY_DIR}")
  set_tests_properties(package.${way} PROPERTIES TIMEOUT 900 COST 100
                       ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER}")
endforeach()
