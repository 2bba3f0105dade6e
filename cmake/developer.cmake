set(REDLOCK_SANITIZE "" CACHE STRING "What to pass to -fsanitize=")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(REDLOCK_SANITIZE)
  # Instrumentation makes GCC warn falsely, so warnings are left to the plain build.
  add_compile_options(-fsanitize=${REDLOCK_SANITIZE} -fno-sanitize-recover=all -g1
                      -fno-omit-frame-pointer -w)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${REDLOCK_SANITIZE})
else()
  add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow
                      -Wold-style-cast -Woverloaded-virtual -Werror)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    add_compile_options(-Wno-restrict) # It fires inside std::string: GCC bug 105329.
  endif()
endif()
