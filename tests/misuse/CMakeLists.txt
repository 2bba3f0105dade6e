add_library(plug_in MODULE plug_in.cpp)
target_link_libraries(plug_in PRIVATE redlock::redlock)
target_link_options(plug_in PRIVATE -Wl,-Bsymbolic)

add_test(NAME misuse.discarded
         COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check-warnings" "${CMAKE_CXX_COMPILER}"
                 "${CMAKE_CURRENT_SOURCE_DIR}/discarded.cpp" "-I${PROJECT_SOURCE_DIR}/include"
                 "-D$<JOIN:$<TARGET_PROPERTY:spdlog::spdlog,INTERFACE_COMPILE_DEFINITIONS>,;-D>"
         COMMAND_EXPAND_LISTS)
