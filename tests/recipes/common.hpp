#pragma once

#include "support/captured_log.hpp"
#include "support/printing.hpp"

#include <redlock/testing.hpp>

#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>

#include <future>

namespace redlock::testing {

namespace asio = boost::asio;
using namespace std::literals;

/// In-process nodes, and a client on them.
struct fake_nodes : support::captured_log {
    [[nodiscard]] client_options options() const { return servers.options({.logger = logger}); }

    nodes servers;
    blocking_client locks{options()};
};

/// What the action threw, if anything.
error_code failure_of(const auto& action) try {
    static_cast<void>(action());
    return {};
} catch (const error& failure) {
    return failure.code();
}

template <class Result>
bool is_ready(const std::future<Result>& result) {
    return result.wait_for(0s) == std::future_status::ready;
}

} // namespace redlock::testing
