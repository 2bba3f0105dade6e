#pragma once

#include <array>
#include <cerrno>

#include <system_error>
#include <utility>

#include <fcntl.h>
#include <unistd.h>

namespace redlock::cli {

/// Throws `std::system_error` for `errno` if `result` is negative, and otherwise returns it.
template <class Result>
Result checked(Result result, const char* what) {
    if (result < 0)
        throw std::system_error{errno, std::generic_category(), what};
    return result;
}

class descriptor {
public:
    explicit descriptor(int opened) : value_{checked(opened, "open a descriptor")} {}
    descriptor(const descriptor&) = delete;
    descriptor& operator=(const descriptor&) = delete;
    descriptor(descriptor&& other) noexcept : value_{std::exchange(other.value_, -1)} {}
    descriptor& operator=(descriptor&&) = delete;
    ~descriptor() { close(); }

    [[nodiscard]] int get() const noexcept { return value_; }

    void close() noexcept {
        if (value_ >= 0)
            ::close(std::exchange(value_, -1));
    }

private:
    int value_;
};

struct pipe_ends {
    descriptor reading;
    descriptor writing;
};

/// Neither end blocks, or survives an exec.
inline pipe_ends open_pipe() {
    std::array<int, 2> ends{};
    checked(::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK), "pipe");
    return {descriptor{ends[0]}, descriptor{ends[1]}};
}

} // namespace redlock::cli
