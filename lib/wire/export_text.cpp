#include "wire/export_text.hpp"

#include "wire/lock_value.hpp"
#include "wire/numbers.hpp"

#include <redlock/options.hpp>

#include <boost/algorithm/string/trim.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/parse_path.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <boost/url/segments_view.hpp>
#include <spdlog/fmt/fmt.h>

#include <vector>

namespace redlock::wire {

namespace urls = boost::urls;

std::string write_export(const exported_lease& lease) {
    return fmt::format("redlock-export/1/{}{}/{}/{}", lease.fenced ? "fenced" : "plain",
                       lease.slots != 0 ? fmt::format(".{}", lease.slots) : "",
                       urls::encode(lease.name, urls::unreserved_chars),
                       urls::encode(lease.value, urls::unreserved_chars));
}

std::optional<exported_lease> read_export(std::string_view text) {
    const std::string trimmed = boost::trim_copy(std::string{text});
    const auto path = urls::parse_path(trimmed);
    if (!path)
        return std::nullopt;
    const urls::segments_view decoded = *path;
    const std::vector<std::string> parts{decoded.begin(), decoded.end()};
    // Any other kind of value would let the text take a lease that is still in use.
    if (parts.size() != 5 || parts[0] != "redlock-export" || parts[1] != "1" ||
        read_value(parts[4]).kind != key_kind::exported)
        return std::nullopt;
    exported_lease lease{parts[3], parts[4], !parts[2].starts_with("plain")};
    lease.slots = leading_number<std::size_t>(parts[2].substr(parts[2].find('.') + 1));
    if (lease.slots > max_slots ||
        (lease.slots != 0 && lease.name.find(slot_infix) == std::string::npos))
        return std::nullopt;
    return lease;
}

} // namespace redlock::wire
