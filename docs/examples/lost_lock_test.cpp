#include <redlock/testing.hpp>

#include <functional>
#include <iostream>

// The code under test. It must not ship once it has lost the lock.
bool ship(redlock::blocking_client& locks, const std::function<void()>& pack) {
    const redlock::lease lease = locks.acquire("order:42");
    pack();
    return lease.valid();
}

int main() try {
    redlock::testing::nodes nodes;
    redlock::blocking_client locks{nodes.options()};

    const bool slow_is_fine = ship(locks, [&] { nodes.advance(std::chrono::minutes{1}); });
    const bool loss_is_noticed = !ship(locks, [&] { nodes.lose("order:42"); });
    return slow_is_fine && loss_is_noticed ? 0 : 1;
} catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}
