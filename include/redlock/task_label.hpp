#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <ostream>
#include <string_view>
#include <type_traits>

namespace redlock {

inline constexpr std::size_t max_task_size = 1024;

/// A copy of a text of up to `max_task_size` bytes. A call refuses a label made from a longer one.
///
/// It is not a `std::string`, because g++ 12 destroys a braced argument twice inside a `co_await`
/// expression. Only the bytes in use are ever written or copied.
class task_label {
public:
    constexpr task_label() noexcept { assign({}, 0); }

    template <std::convertible_to<std::string_view> Text>
    constexpr task_label(const Text& text) noexcept {
        const std::string_view whole = text;
        assign(whole, whole.size());
    }

    constexpr task_label(const char* text, std::size_t size) noexcept {
        assign({text, size}, size);
    }
    constexpr task_label(const task_label& other) noexcept { assign(other, other.size_); }
    ~task_label() = default;

    constexpr task_label& operator=(const task_label& other) noexcept {
        if (this != &other)
            assign(other, other.size_);
        return *this;
    }

    constexpr operator std::string_view() const noexcept {
        return {bytes_.data(), std::min(size_, max_task_size)};
    }

    /// The size of the text that the label was made from, which may exceed `max_task_size`.
    [[nodiscard]] constexpr std::size_t size() const noexcept { return size_; }
    [[nodiscard]] constexpr bool empty() const noexcept { return size_ == 0; }

    [[nodiscard]] constexpr const char* data() const noexcept { return bytes_.data(); }

    friend std::ostream& operator<<(std::ostream& out, const task_label& label) {
        return out << std::string_view{label};
    }

    friend constexpr bool operator==(const task_label& label, std::string_view text) noexcept {
        return std::string_view{label} == text;
    }

private:
    constexpr void assign(std::string_view text, std::size_t size) noexcept {
        if (std::is_constant_evaluated()) // A constant may have no undefined bytes.
            bytes_.fill(0);
        text.copy(bytes_.data(), bytes_.size());
        size_ = size;
    }

    std::size_t size_ = 0;
    std::array<char, max_task_size> bytes_;
};

} // namespace redlock
