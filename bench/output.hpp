#pragma once

#include "scenarios.hpp"
#include "subjects.hpp"

#include <string>
#include <vector>

namespace redlock::bench {

/// Ratios are to the first subject.
std::string as_table(const std::string& scenario, const std::vector<subject_figures>& results);

/// One object on each line.
std::string as_json(const std::string& scenario, const std::vector<subject_figures>& results);

std::string as_text(const std::string& subject, const renewal_figures& result);
std::string as_json(const std::string& subject, const renewal_figures& result);

std::string as_text(const std::string& scenario, const growth_figures& result);
std::string as_json(const std::string& scenario, const growth_figures& result);

std::string as_text(const std::string& scenario, const overload_figures& result);
std::string as_json(const std::string& scenario, const overload_figures& result);

/// Latency against percentile.
std::string as_svg(const std::string& scenario, const std::vector<subject_figures>& results);

std::string as_text(const std::string& subject, interval failover_pause);
std::string as_json(const std::string& subject, interval failover_pause);

} // namespace redlock::bench
