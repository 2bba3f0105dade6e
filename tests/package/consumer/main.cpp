#include <redlock/blocking_client.hpp>

#include <iostream>

int main(int argc, char** argv) try {
    redlock::blocking_client locks{{.nodes = {argv + 1, argv + argc}, .restart_guard = false}};
    return locks.acquire("lock", {.timeout = std::chrono::minutes{1}}).valid() ? 0 : 1;
} catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}
