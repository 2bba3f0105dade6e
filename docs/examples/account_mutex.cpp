#include <redlock.hpp>

#include <iostream>
#include <mutex>

using namespace std::chrono_literals;

void debit(redlock::blocking_client& locks) {
    redlock::recursive_mutex account{locks, "lock:account:7"};
    const std::scoped_lock guard{account}; // Re-enters if this thread has the lock.
    std::cout << "debiting with fence " << account.fence() << '\n';
}

int main(int argc, char** argv) try {
    redlock::blocking_client locks{{.nodes = {argv + 1, argv + argc}}};
    redlock::recursive_mutex account{locks, "lock:account:7"};
    if (const std::unique_lock guard{account, 30s}) {
        const std::stop_token lost = account.stop_token();
        for (int order = 0; order != 3 && !lost.stop_requested(); ++order)
            debit(locks);
        std::cout << "settled\n";
    }
} catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}
