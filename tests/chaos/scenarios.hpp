#pragma once

#include "chaos/stage.hpp"

#include <functional>
#include <string>
#include <vector>

namespace redlock::chaos {

struct scenario {
    std::string name;
    std::function<void(stage&)> play;

    /// For the run that shows that the checker can fail.
    bool must_find_two_holders = false;
};

const std::vector<scenario>& scenarios();

} // namespace redlock::chaos
