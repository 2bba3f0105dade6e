# Fails unless each document shows its compiled example exactly.
function(check document example)
  file(READ "${ROOT}/${document}" text)
  file(READ "${ROOT}/docs/examples/${example}" source)
  string(FIND "${text}" "```cpp\n${source}```" place)
  if(place EQUAL -1)
    message(SEND_ERROR "${document} does not show docs/examples/${example} as it is")
  endif()
endfunction()

check(README.md first_lock.cpp)
check(docs/api.md guarded_work.cpp)
