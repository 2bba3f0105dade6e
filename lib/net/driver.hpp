#pragma once

#include "core/base/settings.hpp"
#include "net/backend.hpp"

#include <boost/asio/any_io_executor.hpp>

#include <memory>

namespace spdlog {
class logger;
} // namespace spdlog

namespace redlock::net {

/// Completes a call that no engine will see.
void answer_too_late(submission& late, const boost::asio::any_io_executor* running);

/// Runs an engine on `executor`, until a `close_command` has finished or the execution context
/// shuts down.
std::shared_ptr<detail::backend> start_driver(const boost::asio::any_io_executor& executor,
                                              const core::settings& given,
                                              const client_options& options,
                                              std::shared_ptr<spdlog::logger> logger);

} // namespace redlock::net
