// A libFuzzer target for the texts that users give: lists of nodes, and exported leases.

#include "client/address.hpp"
#include "wire/export_text.hpp"

#include <redlock/error.hpp>

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace {

void require(bool condition, const char* what) {
    if (!condition)
        throw std::logic_error{what};
}

/// Returns all that could be shown of the list.
std::string read_nodes(const std::string& list) try {
    std::string shown;
    for (const auto& node : redlock::detail::parse_addresses(redlock::parse_nodes(list))) {
        require(!node.host.empty(), "a node has no host");
        shown += node.label();
    }
    return shown;
} catch (const redlock::error& refusal) {
    return refusal.what();
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string input{data, data + size};
    require(read_nodes(input).find('\n') == std::string::npos,
            "a label or a refusal has two lines");

    // With a scheme in it, a password is no longer one address, but a list.
    if (input.find("://") == std::string::npos && input.find("zqj") == std::string::npos) {
        for (const char* start :
             {"redis://:", "rediss://user:", "unix://:", "redis+sentinel://:"}) {
            const std::string shown = read_nodes(start + ("zqj" + input + "zqj@") +
                                                 (start[0] == 'u' ? "/socket" : "host/0"));
            require(shown.find("zqj") == std::string::npos, "a part of a password is shown");
        }
        require(read_nodes("redis+sentinel://a,b/m?sentinel_password=zqj" + input + "zqj")
                        .find("zqj") == std::string::npos,
                "a part of a Sentinel's password is shown");
    }

    if (const auto exported = redlock::wire::read_export(input))
        require(redlock::wire::read_export(write_export(*exported)).value().name == exported->name,
                "an export changed");
    return 0;
}
