#pragma once

#include <concepts>
#include <string_view>

namespace redlock {

/// One lock's name, as an argument. It is a `std::string_view` that `{"a", "b"}` does not convert
/// to: a view would take those for the two ends of one text.
class name_view : public std::string_view {
public:
    using std::string_view::basic_string_view;

    template <std::convertible_to<std::string_view> Text>
    constexpr name_view(const Text& text) : std::string_view(text) {}

    /// For several names, use `acquire_all`.
    template <std::convertible_to<const char*> First, std::convertible_to<const char*> Second>
    name_view(First, Second) = delete;
};

} // namespace redlock
