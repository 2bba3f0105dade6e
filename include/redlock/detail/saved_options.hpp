#pragma once

#include <redlock/options.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace redlock::detail {

/// `acquire_options` as a pending call keeps them, without the label's spare kilobyte.
struct saved_options {
    saved_options(const acquire_options& given)
        : ttl{given.ttl},
          timeout{given.timeout},
          max_hold{given.max_hold},
          linger{given.linger},
          slots{given.slots},
          owner{given.owner},
          task{std::string_view{given.task}},
          task_size{given.task.size()},
          auto_renew{given.auto_renew},
          fence{given.fence},
          shared{given.shared} {}

    std::optional<interval> ttl;
    std::optional<interval> timeout;
    std::optional<interval> max_hold;
    interval linger;
    std::optional<std::size_t> slots;
    std::optional<redlock::owner> owner;
    std::string task;
    std::size_t task_size; ///< The size that was given, even if `task` had to be cut short.
    bool auto_renew;
    bool fence;
    bool shared;
};

} // namespace redlock::detail
