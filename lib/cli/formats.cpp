#include "cli/formats.hpp"

#include <boost/algorithm/string/trim.hpp>
#include <spdlog/fmt/chrono.h>
#include <spdlog/fmt/fmt.h>

#include <algorithm>

namespace redlock::cli {

using std::chrono::milliseconds;
using std::chrono::system_clock;

std::string as_table(const std::vector<row>& rows, std::string_view indent) {
    std::vector<std::size_t> widths(rows.front().size());
    for (const row& cells : rows) {
        for (std::size_t column = 0; column != cells.size(); ++column)
            widths[column] = std::max(widths[column], cells[column].size());
    }
    std::string table;
    for (const row& cells : rows) {
        std::string line{indent};
        for (std::size_t column = 0; column != cells.size(); ++column)
            line += fmt::format("{:{}}  ", cells[column], widths[column]);
        table += boost::trim_right_copy(line) + '\n';
    }
    return table;
}

std::string as_seconds(interval length) {
    return fmt::format("{:.1f} s", length.count());
}

std::string as_text(system_clock::time_point time) {
    return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(system_clock::to_time_t(time)));
}

milliseconds age_of(system_clock::time_point time) {
    return std::max(milliseconds{}, std::chrono::floor<milliseconds>(system_clock::now() - time));
}

json as_json(const std::optional<holder>& who) {
    if (!who)
        return nullptr;
    json fields{{"kind", to_string(who->kind)},
                {"count", who->count},
                {"value", who->value},
                {"expires_in_ms", who->expires_in.count()}};
    if (who->kind != key_kind::foreign) {
        fields.update({{"ip", who->ip},
                       {"host", who->host},
                       {"pid", who->process_id},
                       {"task", who->task},
                       {"acquired_at", as_text(who->acquired_at)},
                       {"age_ms", age_of(who->acquired_at).count()}});
    }
    return fields;
}

std::string dump(const json& value) {
    return value.dump(-1, ' ', false, json::error_handler_t::replace) + '\n';
}

} // namespace redlock::cli
