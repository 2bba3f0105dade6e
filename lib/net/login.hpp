#pragma once

#include "core/base/settings.hpp"

#include <redlock/options.hpp>

#include <optional>

namespace redlock::net {

using credentials_source = decltype(client_options::credentials);

/// What a new connection logs in with, if anything. Throws what `source` throws.
inline std::optional<credentials> login_for(const core::node_address& node,
                                            const credentials_source& source) {
    credentials login{node.user, node.password.value_or("")};
    if (source && login.password.empty()) {
        const credentials fresh = source(node.listed_as.empty() ? node.label() : node.listed_as);
        login = {fresh.user.empty() ? node.user : fresh.user, fresh.password};
    }
    if (login.user.empty() && login.password.empty())
        return std::nullopt;
    return login;
}

} // namespace redlock::net
