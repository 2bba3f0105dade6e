#pragma once

// The value under a lock's key:
//
//   redlock/1 web-1 10.0.0.7 4242 2030-01-02T03:04:05.678Z 1k3v9x0c2m5qa-3e8w1z7h4b6rt report
//
// That is the format, host, IP address, process id, time, unique id and task. The task comes last,
// so it needs no escaping. Fields have no labels because a release makes Lua hash every byte twice.
// A key that is not a lease has its kind after the format, as in redlock/1:record.

#include <redlock/report.hpp>

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace redlock::wire {

inline constexpr std::string_view format_tag = "redlock/1";

using unique_id = std::array<std::uint64_t, 2>;

std::string to_text(const unique_id& id);

class value_writer {
public:
    value_writer(std::string_view host, std::int64_t process_id);

    void set_ip(std::string_view ip);
    [[nodiscard]] bool knows_ip() const noexcept { return !ip_.empty(); }

    /// `id_suffix` is the recall address of a lock that may linger, or the mark of a job's tick.
    std::string write(std::chrono::system_clock::time_point at, const unique_id& id,
                      std::string_view task, std::string_view id_suffix = {});

private:
    std::string host_;
    std::int64_t process_id_;
    std::string ip_;

    // Everything before the milliseconds, which changes only once a second.
    std::string start_;
    std::chrono::sys_seconds start_second_;
};

/// Takes that many words, each with the space after it, off the start of a text.
template <std::size_t Count>
std::optional<std::array<std::string_view, Count>> take_fields(std::string_view& text) noexcept {
    std::array<std::string_view, Count> taken;
    for (std::string_view& field : taken) {
        const std::size_t end = text.find(' ');
        if (end == std::string_view::npos)
            return std::nullopt;
        field = text.substr(0, end);
        text.remove_prefix(end + 1);
    }
    return taken;
}

key_kind kind_of(std::string_view value) noexcept;

/// Empty if the value has too few fields.
std::string_view id_of(std::string_view value) noexcept;

/// A lease's value, as that of another kind of key.
std::string retag(std::string_view lease_value, key_kind kind);

/// Accepts any value. One in another format gives a holder with only `value` set.
holder read_value(std::string_view value);

} // namespace redlock::wire
