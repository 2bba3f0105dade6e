#define BOOST_TEST_MODULE redlock
#include <boost/test/unit_test.hpp>

/// Some tests start a thread in a forked child.
extern "C" const char* __tsan_default_options() { // NOLINT(*-reserved-identifier,*-naming)
    return "die_after_fork=0";
}

/// TSan cannot follow these two reference counts, so it takes the last owner's delete for a race.
/// libstdc++ counts an exception's owners in uninstrumented code, and Asio orders a shared
/// executor's with `atomic_thread_fence`, which TSan does not model.
extern "C" const char* __tsan_default_suppressions() { // NOLINT(*-reserved-identifier,*-naming)
    return "race:std::__exception_ptr::exception_ptr::_M_release\n"
           "race:shared_target_executor::~shared_target_executor\n";
}
