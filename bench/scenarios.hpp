#pragma once

#include "measurement.hpp"
#include "testbed.hpp"
#include "workload.hpp"

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

namespace redlock::bench {

struct scenario {
    std::string name;
    workload load;

    /// Many short rounds, because a machine's speed wanders from second to second.
    std::size_t rounds;

    std::vector<std::string> subjects;
    network between{};

    /// Whether it can run on nodes that the benchmark does not control.
    bool suits_any_nodes = false;
};

const std::vector<scenario>& scenarios();
const std::vector<std::string>& subject_names();

struct subject_figures {
    std::string subject;
    figures measured;
};

/// Leaves out the subjects that cannot run this workload on these nodes. `redsync_driver` may be
/// empty.
std::vector<subject_figures> measure(const scenario& chosen, const testbed& bed,
                                     const std::filesystem::path& redsync_driver);

} // namespace redlock::bench
