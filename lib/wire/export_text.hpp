#pragma once

// An exported lease as one word that any shell, URL or JSON string carries unchanged:
//
//   redlock-export/1/fenced/NAME/VALUE
//
// The third part is "fenced" or "plain", and for a slot also a dot and how many there are. The name
// and the value are percent-encoded.

#include <optional>
#include <string>
#include <string_view>

namespace redlock::wire {

struct exported_lease {
    std::string name;
    std::string value;
    bool fenced;
    std::size_t slots = 0; ///< If the lease is on a semaphore's slot, the number of slots.
};

std::string write_export(const exported_lease& lease);
std::optional<exported_lease> read_export(std::string_view text);

} // namespace redlock::wire
