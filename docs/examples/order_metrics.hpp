#pragma once

// A client's statistics in Prometheus's text format.

#include <redlock/statistics.hpp>

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <limits>
#include <string>
#include <vector>

inline prometheus::ClientMetric sample(double value,
                                       std::vector<prometheus::ClientMetric::Label> labels = {}) {
    prometheus::ClientMetric metric;
    metric.label = std::move(labels);
    metric.counter.value = metric.gauge.value = value;
    return metric;
}

inline prometheus::ClientMetric sample(const redlock::latency_histogram& times) {
    const auto& bounds = redlock::latency_histogram::bounds;
    prometheus::ClientMetric metric;
    metric.histogram.sample_sum = times.sum.count();
    for (std::size_t bucket = 0; bucket != times.counts.size(); ++bucket) {
        metric.histogram.sample_count += times.counts.at(bucket);
        metric.histogram.bucket.push_back(
            {metric.histogram.sample_count,
             bucket < bounds.size() ? bounds.at(bucket) : std::numeric_limits<double>::infinity()});
    }
    return metric;
}

inline std::string as_metrics(const redlock::statistics& stats) {
    using enum prometheus::MetricType;
    const auto outcome = [](std::string_view name, std::uint64_t count) {
        return sample(static_cast<double>(count), {{"outcome", std::string{name}}});
    };
    std::vector acquires{outcome("acquired", stats.acquired),
                         outcome("cancelled", stats.cancelled)};
    for (const auto& [code, count] : stats.failed)
        acquires.push_back(outcome(to_string(code), count));

    std::vector<prometheus::ClientMetric> votes;
    std::vector<prometheus::ClientMetric> round_trips;
    for (const redlock::node_health& node : stats.nodes) {
        votes.push_back(
            sample(node.state == redlock::node_state::voting ? 1 : 0, {{"node", node.address}}));
        round_trips.push_back(sample(std::chrono::duration<double>{node.round_trip}.count(),
                                     {{"node", node.address}}));
    }
    return prometheus::TextSerializer{}.Serialize(
        {{"redlock_acquires_total", "Calls for a lease", Counter, acquires},
         {"redlock_endings_total",
          "Locks that are no longer held",
          Counter,
          {outcome("released", stats.released), outcome("lost", stats.lost)}},
         {"redlock_acquire_seconds",
          "Time to get a lease",
          Histogram,
          {sample(stats.acquire_time)}},
         {"redlock_hold_seconds",
          "Time that a lock was held",
          Histogram,
          {sample(stats.hold_time)}},
         {"redlock_node_votes", "Whether the node votes", Gauge, votes},
         {"redlock_node_round_trip_seconds", "Of the last health check", Gauge, round_trips}});
}
