// What ten times the work costs, for each shape of it.

#include "subjects.hpp"

#include <spdlog/fmt/fmt.h>

#include <deque>
#include <latch>
#include <map>
#include <mutex>

namespace redlock::bench {
namespace {

using namespace std::chrono_literals;

/// All its calls are made at once, and wait or hold for a while. Then all are let through.
struct growth_shape {
    std::size_t smaller_size;
    acquire_options options{};
    bool has_one_name = false;
    std::size_t names_per_call = 1;
    bool has_owners = false;

    /// Whether another client has the locks at first. If not, the calls keep what they get.
    bool is_blocked = true;

    /// Each is a scheduled job that ticks every second, instead.
    bool has_jobs = false;
};

const std::map<std::string, growth_shape>& growth_shapes() {
    static const std::map<std::string, growth_shape> all{
        {"leases", {.smaller_size = 10'000, .is_blocked = false}},
        {"lingering", {.smaller_size = 10'000, .options = {.linger = 1s}, .is_blocked = false}},
        {"several-names", {.smaller_size = 2000, .names_per_call = 4, .is_blocked = false}},
        {"waiters", {.smaller_size = 10'000}},
        {"turns", {.smaller_size = 10'000, .has_one_name = true}},
        {"owners", {.smaller_size = 10'000, .has_one_name = true, .has_owners = true}},
        {"readers", {.smaller_size = 10'000, .options = {.shared = true}, .has_one_name = true}},
        {"jobs", {.smaller_size = 100, .is_blocked = false, .has_jobs = true}},
        {"pool",
         {.smaller_size = 1000,
          .options = {.slots = 100},
          .has_one_name = true,
          .is_blocked = false}},
        {"many-slots", {.smaller_size = 2500, .options = {.slots = 1024}, .has_one_name = true}},
        {"slots", {.smaller_size = 500, .options = {.slots = 100}, .has_one_name = true}}};
    return all;
}

/// Makes calls for leases, and keeps those that come until `let_go`.
class crowd {
public:
    crowd(client& locks, const growth_shape& shape, const std::string& prefix, std::size_t size)
        : ended_{static_cast<std::ptrdiff_t>(size)} {
        for (std::size_t number = 0; number != size; ++number) {
            acquire_options options = shape.options;
            if (shape.has_owners)
                options.owner.emplace();
            const auto keep = [this](error_code code, lease won) {
                on_ended(code, std::move(won));
            };
            const std::string name = prefix + (shape.has_one_name ? "" : std::to_string(number));
            if (shape.has_jobs) {
                start_job(locks, name);
                continue;
            }
            std::vector<std::string> names;
            while (shape.names_per_call > 1 && names.size() != shape.names_per_call)
                names.push_back(fmt::format("{}:{}", name, names.size()));
            if (names.empty())
                locks.async_acquire(name, options, keep);
            else
                locks.async_acquire_all(names, options, keep);
        }
    }

    void await_all() const { ended_.wait(); }

    /// Returns how many calls have failed, or leases were lost, so far.
    std::size_t let_go() {
        const std::scoped_lock guard{mutex_};
        keeps_ = false;
        std::ranges::for_each(jobs_, &scheduled_job::drain);
        for (const lease& each : std::exchange(leases_, {}))
            failures_ += each.valid() ? 0U : 1U;
        return failures_;
    }

private:
    void start_job(client& locks, const std::string& name) {
        const auto nothing = [](const job_run&) -> boost::asio::awaitable<void> { co_return; };
        jobs_.emplace_back(locks, name, "* * * * * *", nothing)
            .async_run([this](const std::exception_ptr& failure) {
                on_ended(failure ? error_code{errc::lost} : error_code{}, std::nullopt);
            });
    }

    void on_ended(error_code code, std::optional<lease> won) {
        {
            const std::scoped_lock guard{mutex_};
            failures_ += code ? 1U : 0U;
            if (keeps_ && !code && won)
                leases_.push_back(std::move(*won));
        }
        ended_.count_down();
    }

    std::latch ended_;
    std::mutex mutex_;
    std::vector<lease> leases_;
    std::deque<scheduled_job> jobs_;
    bool keeps_ = true;
    std::size_t failures_ = 0;
};

growth_cost measure_growth(const testbed& bed, const growth_shape& shape, std::size_t size) {
    blocking_client locks{bed.options};
    blocking_client rival{bed.options};
    for (blocking_client* each : {&locks, &rival})
        await_votes(each->async(), [] { std::this_thread::sleep_for(1ms); });
    const std::string prefix = measurement{workload{}}.next_name() + ':';

    crowd bystanders{
        locks.async(), {.smaller_size = 0, .options = {.ttl = 3s}}, prefix + "bystander", 100};
    const growth_shape blocker{0, {.slots = shape.options.slots}, shape.has_one_name};
    const std::size_t blockers = shape.has_one_name ? shape.options.slots.value_or(1) : size;
    crowd holders{rival.async(), blocker, prefix, shape.is_blocked ? blockers : 0};
    bystanders.await_all();
    holders.await_all();

    const interval own_cpu = process_cpu();
    const interval nodes_cpu = bed.cpu_of_nodes();
    const double empty = heap_bytes();
    crowd callers{locks.async(), shape, prefix, size};
    std::this_thread::sleep_for(4s);
    const double bytes = heap_bytes() - empty;
    std::size_t failures = holders.let_go();
    callers.let_go();
    callers.await_all();
    failures += callers.let_go();
    for (blocking_client* each : {&locks, &rival})
        static_cast<void>(each->inspect(prefix)); // Its reply comes after those to the releases.
    return {size, process_cpu() - own_cpu, bed.cpu_of_nodes() - nodes_cpu, bytes,
            failures + bystanders.let_go()};
}

} // namespace

void run_growth(const testbed& bed, const std::function<void(const growth_figures&)>& report) {
    for (const auto& [name, shape] : growth_shapes()) {
        report({name, measure_growth(bed, shape, shape.smaller_size),
                measure_growth(bed, shape, 10 * shape.smaller_size)});
    }
}

} // namespace redlock::bench
