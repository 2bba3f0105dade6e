#pragma once

#include <redlock/report.hpp>

#include <boost/system/system_error.hpp>

#include <cstdint>
#include <exception>
#include <memory>
#include <string_view>
#include <type_traits>

namespace redlock {

/// A cancelled call ends with `boost::asio::error::operation_aborted` instead.
enum class errc : std::uint8_t {
    busy = 1,       ///< Someone else may hold the lock.
    no_quorum,      ///< Too few nodes are reachable and working.
    recovering,     ///< A quorum needs nodes that forgot their keys too recently to vote.
    misconfigured,  ///< There can be no quorum until nodes or their addresses are changed.
    name_conflict,  ///< The name is a key that is not a lock of this kind.
    too_slow,       ///< The quorum arrived after the validity had ended.
    timed_out,      ///< The call's timeout passed before any attempt was decided.
    overloaded,     ///< The client is at `max_operations`.
    lost,           ///< The lease has ended.
    invalid_option, ///< An argument was refused, and nothing was sent.
    forked,         ///< The client belongs to the parent of this process.
};

/// The name of the enumerator, as a label for metrics.
std::string_view to_string(errc value) noexcept;

const boost::system::error_category& category() noexcept;

inline error_code make_error_code(errc value) noexcept {
    return {static_cast<int>(value), category()};
}

/// A `system_error` that carries the report.
class error : public boost::system::system_error {
public:
    explicit error(redlock::report cause);

    [[nodiscard]] const redlock::report& report() const noexcept;
    [[nodiscard]] const char* what() const noexcept override;

private:
    struct contents;
    std::shared_ptr<const contents> contents_; // Shared, so that copying cannot throw.
};

namespace detail {

/// Null for success. `cause` is used if it is about this code.
std::exception_ptr to_exception(error_code code, const redlock::report* cause);

} // namespace detail
} // namespace redlock

template <>
struct boost::system::is_error_code_enum<redlock::errc> : std::true_type {};
