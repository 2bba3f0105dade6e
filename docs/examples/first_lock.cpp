#include <redlock.hpp>

#include <iostream>

int main(int argc, char** argv) try {
    const char* nodes = argc > 1 ? argv[1] : "127.0.0.1:7001,7002,7003,7004,7005";
    redlock::blocking_client locks{{.nodes = redlock::parse_nodes(nodes)}};

    // Waits for the lock. The lease then renews itself, until it is destroyed.
    const redlock::lease lease = locks.acquire("lock:report");
    std::cout << "locked " << lease.name() << '\n';
} catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}
