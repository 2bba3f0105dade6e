#define BOOST_TEST_MODULE redlock
#include <boost/test/unit_test.hpp>
