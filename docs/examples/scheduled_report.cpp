#include <redlock.hpp>

#include <spdlog/spdlog.h>

#include <thread>

using namespace std::chrono_literals;

void write_report(const redlock::job_run& run) {
    for (int page = 1; page <= 3 && !run.stop.stop_requested(); ++page) {
        spdlog::info("writing page {} with fence {}", page, run.lease.fence());
        std::this_thread::sleep_for(200ms);
    }
}

int main(int argc, char** argv) try { // scheduled_report TASK NODE...
    if (argc < 3)
        throw std::invalid_argument{"give a task and some nodes"};
    redlock::blocking_client locks{
        {.nodes = {argv + 2, argv + argc}, .task = argv[1], .max_ttl = 3s}};
    redlock::scheduled_job job{locks, "lock:report", "0/2 * * * * *", write_report};
    job.run(); // Until job.stop().
} catch (const std::exception& failure) {
    spdlog::error("{}", failure.what());
    return 1;
}
