#include "core/locks/acquire_request.hpp"

#include "wire/export_text.hpp"

#include <spdlog/fmt/fmt.h>

#include <cmath>
#include <utility>

namespace redlock::core {

acquire_request::acquire_request(const settings& defaults, std::string_view name,
                                 detail::saved_options options, bool waits, time_point now)
    : key{defaults.key_for(name)},
      task{std::move(options.task)},
      terms{.ttl = options.ttl ? defaults.checked_ttl(*options.ttl) : defaults.ttl,
            .auto_renew = options.auto_renew},
      deadline{deadline_after(now, options.timeout)},
      fence{options.fence},
      shared{options.shared},
      wait{waits},
      slots{options.slots},
      owner{options.owner} {
    check_size("task", options.task_size, max_task_size);
    if (slots && (*slots == 0 || *slots > max_slots))
        refuse_option(fmt::format("slots is {}; it must be from 1 to {}", *slots, max_slots));
    if (slots && shared)
        refuse_option("a lock has slots or is shared, not both");
    const std::optional<interval> max_hold = options.max_hold;
    if (max_hold && (std::isnan(max_hold->count()) || *max_hold <= longest_interval))
        terms.max_hold = checked_length("max_hold", *max_hold);
}

acquire_request acquire_request::to_adopt(const settings& defaults, adopt_command asked,
                                          time_point now) {
    std::optional<wire::exported_lease> exported = wire::read_export(asked.exported);
    if (!exported)
        refuse_option("the text is not an exported lease; pass all that async_export gave");
    if (asked.options.shared || asked.options.slots)
        refuse_option("an adopted lease is exclusive, so it takes neither shared nor slots");
    asked.options.fence = asked.options.fence || exported->fenced;
    acquire_request request{defaults, exported->name, std::move(asked.options), false, now};
    request.slot_of = static_cast<std::uint16_t>(exported->slots);
    request.adopts = std::move(exported->value);
    return request;
}

} // namespace redlock::core
