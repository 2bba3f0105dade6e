#include "support/route_table.hpp"

#include <fstream>

namespace redlock::support {

std::vector<std::string> route_table::launcher() const {
    return {"env", "LD_PRELOAD=" REDLOCK_ROUTE_SHIM, "REDLOCK_ROUTES=" + file_.string()};
}

fault_proxy& route_table::to(std::uint16_t port) {
    const auto [route, is_new] = proxies_.try_emplace(port, port);
    if (is_new)
        std::ofstream{file_, std::ios::app} << port << ' ' << route->second.port() << '\n';
    return route->second;
}

} // namespace redlock::support
