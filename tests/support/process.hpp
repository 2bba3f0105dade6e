#pragma once

#include <cerrno>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include <sys/types.h>

namespace redlock::support {

/// A child process that dies with this object, or with the thread that started it.
class process {
public:
    enum class output : bool { inherited, captured };

    explicit process(const std::vector<std::string>& command, output mode = output::inherited);
    process(const process&) = delete;
    process& operator=(const process&) = delete;
    ~process();

    /// Returns once the process has stopped.
    void freeze() const;
    void thaw() const;
    void signal(int number) const noexcept;

    /// Blocks. Nothing at the end of the captured output.
    std::optional<std::string> read_line();

    /// Returns the exit status, or 128 plus the signal.
    int wait();

private:
    struct closer {
        void operator()(std::FILE* file) const noexcept;
    };

    ::pid_t id_ = 0;
    std::unique_ptr<std::FILE, closer> output_;
};

/// Throws `std::system_error` for `errno` if `result` is negative, and otherwise returns it.
template <class Result>
Result checked(Result result, const char* what) {
    if (result < 0)
        throw std::system_error{errno, std::generic_category(), what};
    return result;
}

} // namespace redlock::support
