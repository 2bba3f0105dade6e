// Each line that is marked must get a warning from the compiler.

#include <redlock/blocking_client.hpp>

#include <boost/asio/use_future.hpp>

boost::asio::awaitable<void> discard(redlock::blocking_client& locks, redlock::lease& held) {
    locks.acquire("a");                                              // warns
    locks.async().async_acquire("a");                                // warns
    locks.async().async_acquire("a", boost::asio::use_future).get(); // warns
    held.async_release();                                            // warns
    co_await locks.async().async_acquire("a");                       // warns
}
