#pragma once

#include "sim/world.hpp"
#include "support/printing.hpp"

#include <algorithm>
#include <chrono>
#include <string_view>

namespace redlock::sim {

using namespace std::chrono_literals;

/// Both directions, as a partition does.
inline void cut_off(client& who, std::initializer_list<std::size_t> nodes, bool cut = true) {
    for (const std::size_t node : nodes)
        who.routes.at(node).holds_requests = who.routes.at(node).holds_replies = cut;
}

inline void set_round_trip(client& who, time round_trip) {
    for (route& path : who.routes)
        path.latency = round_trip / 2;
}

inline bool refused_as_busy(const call& tried) {
    return !tried->code && !tried->lease && tried->report->code == errc::busy;
}

inline std::ptrdiff_t lines_with(const client& who, std::string_view text) {
    return std::ranges::count_if(who.log, [&](const core::log_line& line) {
        return line.text.find(text) != std::string::npos;
    });
}

} // namespace redlock::sim
