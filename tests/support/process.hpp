#pragma once

#include "cli/posix.hpp"

#include <cstdio>
#include <memory>
#include <optional>
#include <string>

#include <vector>

#include <sys/types.h>

namespace redlock::support {

using cli::checked;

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

} // namespace redlock::support
