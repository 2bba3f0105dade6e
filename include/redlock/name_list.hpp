#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redlock {

/// Several lock names, as `{"a", "b"}` or a vector.
struct name_list {
    /// Not an `initializer_list`, which g++ 12 cannot compile inside a `co_await` expression.
    template <std::convertible_to<std::string_view>... Names>
    name_list(const Names&... each) : names{std::string{std::string_view{each}}...} {}

    name_list(std::vector<std::string> all) : names{std::move(all)} {}

    std::vector<std::string> names;
};

} // namespace redlock
