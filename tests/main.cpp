#define BOOST_TEST_MODULE redlock
#include <boost/test/unit_test.hpp>

/// libstdc++ counts an exception's owners in code that TSan does not see, so it takes the last
/// owner's delete for a race with the other owner's reads.
extern "C" const char* __tsan_default_suppressions() { // NOLINT(*-reserved-identifier,*-naming)
    return "race:std::__exception_ptr::exception_ptr::_M_release\n";
}
