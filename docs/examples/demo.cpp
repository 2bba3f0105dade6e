// Runs three instances of a scheduled job against five throwaway servers, breaks things, and
// checks what they print. Usage: demo PATH-OF-SCHEDULED-REPORT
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
#include <regex>
#include <set>
#include <stdexcept>
#include <thread>

namespace {

using namespace std::chrono_literals;
using redlock::support::process;

/// Shows the instances' lines, and lets the story wait for them.
class stage {
public:
    void show(const std::string& instance, const std::string& logged) {
        static const std::regex noise{
            R"(^\[.*?\] \[\w+\] (redlock: )?(job "lock:report", )?|\d{4}-\d\d-\d\dT|: it may.*|\. Nodes: .*)"};
        const std::string line = std::regex_replace(logged, noise, "");
        const std::scoped_lock guard{mutex_};
        // All three see the same nodes, so one account of them is enough.
        if (!line.starts_with("node ") || instance == "A")
            print("    " + instance + ": " + line);
        heard_.emplace_back(instance, line);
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
                throw std::runtime_error{"no instance said: " + text};
            if (heard_[next].second.find(text) != std::string::npos && --times == 0)
                return heard_[next].first;
        }
    }

    /// Throws if a tick ran twice.
    std::size_t count_ticks() {
        const std::scoped_lock guard{mutex_};
        std::set<std::string> ticks;
        for (const auto& [instance, line] : heard_) {
            if (line.ends_with("running here") && !ticks.insert(line).second)
                throw std::runtime_error{"a second instance said: " + line};
        }
        return ticks.size();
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

class instance {
public:
    instance(const std::string& name, const redlock::support::words& command, stage& audience)
        : process_{command, process::output::captured}, reader_{[this, name, &audience] {
              while (const auto line = process_.read_line())
                  audience.show(name, *line);
          }} {}

    instance(const instance&) = delete;
    instance& operator=(const instance&) = delete;
    ~instance() { process_.signal(SIGKILL); }

private:
    process process_;
    std::jthread reader_;
};

void tell_story(const std::string& program) {
    stage story;
    story.narrate("Starting five Redis servers, and instances A, B and C of a service.");
    story.narrate("Each schedules the same report for every other second.");
    story.narrate("A new server may have forgotten a lock, so it votes only after max_ttl (3 s).");
    redlock::support::redis_servers nodes{5};
    std::map<std::string, instance> instances;
    for (const std::string name : {"A", "B", "C"}) {
        redlock::support::words command = nodes.addresses();
        command.insert(command.begin(), {program, "report on " + name});
        instances.try_emplace(name, name, command, story);
    }
    story.await("run by", 2);
    story.await("page 3");

    story.narrate("Killing node " + nodes[0].address() + ". Four of five are still a quorum.");
    nodes[0].kill();
    story.await("page 3");
    story.narrate("Restarting it, empty.");
    nodes[0].start();
    story.await("node " + nodes[0].address() + " is voting");

    const std::string victim = story.await("page 1");
    instances.erase(victim);
    story.narrate("Killed " + victim + " in the middle of its run. Its lease has to run out.");
    story.await("page 3", 2);
    instances.clear();
    story.narrate(fmt::format("{} ticks ran, and none of them twice. Stopping everything.",
                              story.count_ticks()));
}

} // namespace

int main(int argc, char** argv) try {
    if (argc != 2)
        throw std::invalid_argument{"usage: demo PATH-OF-SCHEDULED-REPORT"};
    tell_story(argv[1]);
} catch (const std::exception& failure) {
    std::cerr << "demo: " << failure.what() << '\n';
    return 1;
}
