#pragma once

#include "testing/resp.hpp"

#include <functional>

namespace redlock::testing {

/// Runs an EVAL command in Lua 5.1, converting values as Redis does. `run` is `redis.call`.
resp::reply evaluate(const words& command, const std::function<resp::reply(const words&)>& run);

} // namespace redlock::testing
