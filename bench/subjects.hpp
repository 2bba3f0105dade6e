#pragma once

// Each `run_` connects, runs one round, and throws if a lock is refused.

#include "measurement.hpp"
#include "testbed.hpp"

#include <redlock/blocking_client.hpp>

#include <filesystem>
#include <functional>
#include <vector>

namespace redlock::bench {

struct async_style {
    bool fence = false;
    bool callbacks = false; ///< Instead of coroutines. Only for plain cycles without pauses.
    std::size_t threads = 1;
};

/// `client`, on one `io_context`.
round_result run_async(const testbed& bed, const workload& load, async_style style = {});

/// `blocking_client`, with a thread for each caller. A mutex is only for plain cycles.
round_result run_blocking(const testbed& bed, const workload& load, bool by_mutex);

/// Starts a program for each cycle, and waits for it.
round_result run_program(const support::words& command, const workload& load);

/// The least that a Redlock client can do: no timeouts, validity, renewal or restart guard.
round_result run_floor(const testbed& bed, const workload& load);

/// `set_up` is flags for the Go program in redsync/.
round_result run_redsync(const std::filesystem::path& driver, const support::words& set_up,
                         const testbed& bed, const workload& load);

/// The set-ups that `redsync-tuned` is chosen from.
std::vector<support::words> redsync_set_ups(const workload& load);

struct renewal_figures {
    std::size_t leases;
    std::size_t lost;
    double bytes_each;
    double cores;
};

/// Holds one lease for each of the workload's callers, for its length.
renewal_figures run_renewal(const testbed& bed, const workload& load, bool blocking);

struct growth_cost {
    std::size_t size;
    interval own_cpu;
    interval nodes_cpu;
    double bytes;

    /// Calls that failed and leases that were lost, with those of 100 bystanders.
    std::size_t failures;
};

struct growth_figures {
    std::string shape;
    growth_cost smaller;
    growth_cost larger;
};

void run_growth(const testbed& bed, const std::function<void(const growth_figures&)>& report);

struct overload_figures {
    std::string shape;
    std::size_t size;
    std::size_t failures;
    std::string measure;
    double value;
};

using overload_report = std::function<void(const overload_figures&)>;

/// On three servers of its own.
void run_overload(const overload_report& report);

/// From when a new master is in place until a client that was connected gets a lock there.
interval run_failover(const testbed& bed);

/// Returns once every node that can vote does. Throws if they are no quorum.
void await_votes(const client& locks, const std::function<void()>& pass_time);

} // namespace redlock::bench
