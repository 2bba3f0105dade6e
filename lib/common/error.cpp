#include <redlock/error.hpp>

#include <string>
#include <utility>

namespace redlock {
namespace {

// NOLINTNEXTLINE(*-virtual-class-destructor): Boost's categories are never deleted.
class category_type final : public boost::system::error_category {
public:
    constexpr category_type() noexcept : error_category{0x7d1c'52a9'e4b0'836fULL} {}

    [[nodiscard]] const char* name() const noexcept override { return "redlock"; }

    [[nodiscard]] std::string message(int value) const override {
        switch (static_cast<errc>(value)) {
        case errc::busy:
            return "the lock is busy";
        case errc::no_quorum:
            return "too few nodes are working for a quorum";
        case errc::recovering:
            return "too many nodes are recovering for a quorum";
        case errc::misconfigured:
            return "too many nodes are misconfigured for a quorum";
        case errc::name_conflict:
            return "the name is in use for something else";
        case errc::too_slow:
            return "the quorum came after the validity had ended";
        case errc::timed_out:
            return "the timeout passed";
        case errc::overloaded:
            return "the client is overloaded";
        case errc::lost:
            return "the lease is lost";
        case errc::invalid_option:
            return "invalid option";
        case errc::forked:
            return "the client was inherited through fork; make a new one in the child process";
        }
        return "unknown redlock error";
    }

    using error_category::message;
};

} // namespace

const boost::system::error_category& category() noexcept {
    static const category_type instance;
    return instance;
}

struct error::contents {
    redlock::report report;
    std::string message;
};

error::error(redlock::report cause) : system_error{cause.code} {
    std::string message = cause.message();
    contents_ = std::make_shared<contents>(contents{std::move(cause), std::move(message)});
}

const report& error::report() const noexcept {
    return contents_->report;
}

const char* error::what() const noexcept {
    return contents_->message.c_str();
}

std::exception_ptr detail::to_exception(error_code code, const report* cause) {
    if (!code)
        return nullptr;
    return std::make_exception_ptr(
        error{cause != nullptr && cause->code == code ? *cause : report{.code = code}});
}

} // namespace redlock
