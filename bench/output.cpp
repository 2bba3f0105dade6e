#include "output.hpp"

#include <nlohmann/json.hpp>
#include <spdlog/fmt/fmt.h>
#include <spdlog/fmt/ranges.h>

#include <cmath>

namespace redlock::bench {
namespace {

double rounded(double value) {
    return std::round(value * 1000) / 1000;
}

} // namespace

std::string as_table(const std::string& scenario, const std::vector<subject_figures>& results) {
    std::string table =
        fmt::format("\n{:<18}{:>18}{:>10}{:>10}{:>10}{:>18}{:>14}{:>10}\n", scenario, "p50 µs",
                    "p90 µs", "p99 µs", "p99.9 µs", "cycles/s", "CPU µs/cycle", "fairness");
    const figures& first = results.front().measured;
    for (const auto& [subject, each] : results) {
        const histogram& latencies = each.latencies;
        table += fmt::format("{:<18}{:>10.1f} {:>6.2f}×{:>10.1f}{:>10.1f}{:>10.1f}{:>10.0f} "
                             "{:>6.3f}×{:>14.2f}{:>10.3f}\n",
                             subject, latencies.percentile_us(50),
                             latencies.percentile_us(50) / first.latencies.percentile_us(50),
                             latencies.percentile_us(90), latencies.percentile_us(99),
                             latencies.percentile_us(99.9), each.per_second,
                             each.per_second / first.per_second, each.cpu_us, each.fairness);
    }
    if (!first.shares_of_shards.empty()) {
        table += fmt::format("The shards' shares of {}'s commands: {:.3f}\n",
                             results.front().subject, fmt::join(first.shares_of_shards, ", "));
    }
    return table + '\n';
}

std::string as_json(const std::string& scenario, const std::vector<subject_figures>& results) {
    std::string lines;
    for (const auto& [subject, each] : results) {
        const histogram& latencies = each.latencies;
        lines += nlohmann::ordered_json{{"scenario", scenario},
                                        {"subject", subject},
                                        {"samples", latencies.count()},
                                        {"p50_us", rounded(latencies.percentile_us(50))},
                                        {"p90_us", rounded(latencies.percentile_us(90))},
                                        {"p99_us", rounded(latencies.percentile_us(99))},
                                        {"p99_9_us", rounded(latencies.percentile_us(99.9))},
                                        {"per_second", rounded(each.per_second)},
                                        {"cpu_us", rounded(each.cpu_us)},
                                        {"fairness", rounded(each.fairness)},
                                        {"memory_growth_bytes", each.memory_growth},
                                        {"shares_of_shards", each.shares_of_shards}}
                     .dump() +
                 '\n';
    }
    return lines;
}

std::string as_text(const std::string& subject, const renewal_figures& result) {
    return fmt::format("renewal, {}: {} of {} leases lost; {:.0f} bytes each; {:.1f}% of a core\n",
                       subject, result.lost, result.leases, result.bytes_each, 100 * result.cores);
}

std::string as_json(const std::string& subject, const renewal_figures& result) {
    return nlohmann::ordered_json{{"scenario", "renewal"},
                                  {"subject", subject},
                                  {"leases", result.leases},
                                  {"lost", result.lost},
                                  {"bytes_each", rounded(result.bytes_each)},
                                  {"cores", rounded(result.cores)}}
               .dump() +
           '\n';
}

std::string as_text(const std::string& scenario, const growth_figures& result) {
    const auto& [shape, smaller, larger] = result;
    return fmt::format(
        "{}, {:<13} {:>6} against a tenth: CPU {:4.1f}× here and {:4.1f}× on the nodes; "
        "memory {:4.1f}×, {:4.0f} bytes each; {} failed or lost\n",
        scenario, shape, larger.size, larger.own_cpu / smaller.own_cpu,
        larger.nodes_cpu / smaller.nodes_cpu, larger.bytes / smaller.bytes,
        larger.bytes / static_cast<double>(larger.size), smaller.failures + larger.failures);
}

std::string as_json(const std::string& scenario, const growth_figures& result) {
    const auto& [shape, smaller, larger] = result;
    return nlohmann::ordered_json{
               {"scenario", scenario},
               {"shape", shape},
               {"size", larger.size},
               {"cpu_ratio", rounded(larger.own_cpu / smaller.own_cpu)},
               {"nodes_cpu_ratio", rounded(larger.nodes_cpu / smaller.nodes_cpu)},
               {"memory_ratio", rounded(larger.bytes / smaller.bytes)},
               {"bytes_each", rounded(larger.bytes / static_cast<double>(larger.size))},
               {"lost", smaller.failures + larger.failures}}
               .dump() +
           '\n';
}

std::string as_text(const std::string& scenario, const overload_figures& result) {
    return fmt::format("{}, {:<17} {:>6} calls; {} failed or lost; {} {:.1f}\n", scenario,
                       result.shape, result.size, result.failures, result.measure, result.value);
}

std::string as_json(const std::string& scenario, const overload_figures& result) {
    return nlohmann::ordered_json{{"scenario", scenario},
                                  {"shape", result.shape},
                                  {"size", result.size},
                                  {"lost", result.failures},
                                  {result.measure, rounded(result.value)}}
               .dump() +
           '\n';
}

std::string as_text(const std::string& subject, interval failover_pause) {
    return fmt::format("failover, {}: granted again after {:.2f} s\n", subject,
                       failover_pause.count());
}

std::string as_json(const std::string& subject, interval failover_pause) {
    return nlohmann::ordered_json{{"scenario", "failover"},
                                  {"subject", subject},
                                  {"pause_s", rounded(failover_pause.count())}}
               .dump() +
           '\n';
}

} // namespace redlock::bench
