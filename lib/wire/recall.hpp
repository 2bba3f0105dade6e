#pragma once

// How a client asks another for a lock that lingers there.
//
// The id in a value that may linger ends with @CALL:CHANNEL, which are its holder's number for the
// call and the id of its channel. A recall is published there. A holder that is using the lock
// answers by setting the key that the recall names.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace redlock::wire {

std::string write_recall_address(std::uint64_t call, std::string_view channel_id);

bool may_linger(std::string_view value) noexcept;

// For a value that may linger.
std::string_view channel_id_of(std::string_view value) noexcept;
std::string in_use_key(std::string_view key, std::string_view value);

struct recall {
    std::uint64_t call;
    std::string key;
    std::string in_use_key;
};

/// A recall's message is the name of the key that the holder sets to answer it. Returns nothing for
/// any other message.
std::optional<recall> read_recall(std::string_view message);

} // namespace redlock::wire
