#include "core/listing.hpp"

#include "core/context.hpp"
#include "core/diagnosis.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace redlock::core {

listing::listing(context& shared, call_id id, std::string pattern)
    : operation{shared, id},
      pattern_{std::move(pattern)},
      steps_(shared.nodes.size()),
      finished_{shared.nodes.size()} {}

void listing::start() {
    for (std::size_t node = 0; node != steps_.size(); ++node)
        scan(node, "0");
}

void listing::scan(std::size_t node, std::string cursor) {
    auto step = std::make_shared<claim>(claim{pattern_, std::move(cursor)});
    steps_[node] = watch(shared().nodes.start_on(node, {action::scan, std::move(step)}));
}

void listing::on_progress(round& from, std::size_t node) {
    constexpr std::size_t most_names = 10'000'000;
    if (from.answers()[node] == answer::granted) {
        const std::span<const std::string> scanned = from.remarks().front().scanned;
        const settings& given = shared().world.settings;
        for (const std::string& key : scanned.subspan(1)) {
            if (key.starts_with(given.key_prefix))
                names_.emplace(given.name_of(key));
        }
        if (names_.size() > most_names)
            return finish(errc::overloaded, "over 10,000,000 locks match; narrow the pattern");
        if (scanned.front() != "0")
            return scan(node, scanned.front());
    }
    finished_[node] = from.answers()[node];
    const std::optional<errc> cause = obstacle(finished_);
    if (finished_.tally() == verdict::won)
        finish({});
    else if (cause && !may_prove_permanent(finished_))
        finish(*cause);
}

void listing::cancel(call_id /*call*/) {
    finish(aborted());
}

void listing::finish(error_code code, std::string detail) {
    auto said = std::make_shared<report>(describe(shared(), finished_, code));
    said->detail = std::move(detail);
    detail::outcome result{id(), code, std::move(said)};
    if (!code)
        result.texts.assign(names_.begin(), names_.end());
    std::ranges::sort(result.texts);
    complete(std::move(result));
    retire();
}

} // namespace redlock::core
