#pragma once

#include "support/fault_proxy.hpp"

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace redlock::support {

/// One process's own way to each loopback port that it may be told of.
class route_table {
public:
    explicit route_table(std::filesystem::path file) : file_{std::move(file)} {}

    /// What to put before a command, for it to use these routes.
    [[nodiscard]] std::vector<std::string> launcher() const;

    /// Made at its first use, from when new connections take it.
    fault_proxy& to(std::uint16_t port);

private:
    std::filesystem::path file_;
    std::map<std::uint16_t, fault_proxy> proxies_;
};

} // namespace redlock::support
