// Runs three workers against five throwaway servers, breaks things, and checks what they print.
// Usage: demo PATH-OF-WORKER
//
// The kernel ends every child when this process ends, however it ends.

#include "support/process.hpp"
#include "support/redis_server.hpp"

#include <spdlog/fmt/fmt.h>

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <iostream>
#include <map>
#include <mutex>
#include <stdexcept>
#include <thread>

namespace {

using namespace std::chrono_literals;
using redlock::support::process;

/// Shows the workers' lines, and lets the story wait for them.
class stage {
public:
    void show(const std::string& worker, const std::string& line) {
        const std::scoped_lock guard{mutex_};
        // All three see the same nodes, so one worker's account of them is enough.
        const std::size_t log_start = line.find("redlock: node ");
        if (log_start == std::string::npos)
            print("    " + line);
        else if (worker == "A")
            print("    " + line.substr(0, line.find(": it may")));
        heard_.emplace_back(worker, line);
        changed_.notify_all();
    }

    void narrate(const std::string& text) {
        const std::scoped_lock guard{mutex_};
        print("== " + text);
    }

    /// Waits for the next lines that contain `text`, and returns who said the last.
    std::string await(const std::string& text, int times = 1) {
        std::unique_lock guard{mutex_};
        for (std::size_t next = heard_.size();; ++next) {
            if (!changed_.wait_for(guard, 20s, [&] { return next < heard_.size(); }) ||
                std::chrono::steady_clock::now() > start_ + 90s)
                throw std::runtime_error{"no worker said: " + text};
            if (heard_[next].second.find(text) != std::string::npos && --times == 0)
                return heard_[next].first;
        }
    }

    /// Who has worked, in order, with each run of lines by one worker counted once.
    std::string turns() {
        const std::scoped_lock guard{mutex_};
        std::string order;
        for (const auto& [worker, line] : heard_) {
            if (line.find("working") != std::string::npos && !order.ends_with(worker))
                order += worker;
        }
        return order;
    }

private:
    void print(const std::string& line) const {
        const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
        std::cout << fmt::format("{:5.1f} s  {}\n", elapsed.count(), line) << std::flush;
    }

    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    std::mutex mutex_;
    std::condition_variable changed_;
    std::vector<std::pair<std::string, std::string>> heard_;
};

class worker {
public:
    worker(const redlock::support::words& command, stage& audience)
        : process_{command, process::output::captured},
          reader_{[this, name = command[1], &audience] {
              while (const auto line = process_.read_line())
                  audience.show(name, *line);
          }} {}

    worker(const worker&) = delete;
    worker& operator=(const worker&) = delete;
    ~worker() { process_.signal(SIGKILL); }

private:
    process process_;
    std::jthread reader_;
};

void tell_story(const std::string& worker_program) {
    stage story;
    story.narrate("Starting five Redis servers, and instances A, B and C of a service.");
    story.narrate("A new server may have forgotten a lock, so it votes only after max_ttl (3 s).");
    redlock::support::redis_cluster nodes{5};
    std::map<std::string, worker> workers;
    for (const char* name : {"A", "B", "C"}) {
        redlock::support::words command = nodes.addresses();
        command.insert(command.begin(), {worker_program, name});
        workers.try_emplace(name, command, story);
    }
    const std::string first = story.await("working");
    story.await("standing by", 3);

    story.narrate("Killing node " + nodes[0].address() + ". Four of five are still a quorum.");
    nodes[0].kill();
    story.await("working", 2);
    story.narrate("Restarting it, empty.");
    nodes[0].start();
    story.await("A: redlock: node " + nodes[0].address() + " is voting");
    story.await("working");

    story.narrate("Killing " + first + ", the holder, with SIGKILL. Its lease has to run out.");
    workers.erase(first);
    const std::string second = story.await("working", 2);
    story.await("report on " + second);
    workers.clear();

    if (second == first || story.turns() != first + second)
        throw std::runtime_error{"the workers took turns in the order " + story.turns()};
    story.narrate("Only " + first + " worked until it died, and then only " + second +
                  ". Stopping everything.");
}

} // namespace

int main(int argc, char** argv) try {
    if (argc != 2)
        throw std::invalid_argument{"usage: demo PATH-OF-WORKER"};
    tell_story(argv[1]);
} catch (const std::exception& failure) {
    std::cerr << "demo: " << failure.what() << '\n';
    return 1;
}
