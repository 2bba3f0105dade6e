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
      owner{options.owner} {
    check_size("task", options.task_size, max_task_size);
    if (const std::size_t count = options.slots.value_or(1); count == 0 || count > max_slots)
        refuse_option(fmt::format("slots is {}; it must be from 1 to {}", count, max_slots));
    slots = static_cast<std::uint16_t>(options.slots.value_or(0));
    if (slots != 0) // The limits are on the key of the last slot too.
        static_cast<void>(defaults.key_for(fmt::format("{}{}{}", name, slot_infix, slots - 1)));
    if (slots != 0 && shared)
        refuse_option("a lock has slots or is shared, not both");
    const std::optional<interval> max_hold = options.max_hold;
    if (max_hold && (std::isnan(max_hold->count()) || *max_hold <= longest_interval))
        terms.max_hold = checked_length("max_hold", *max_hold);
    // A reader with an owner shares no grant: a shared lease's further entries are either other
    // readers or its owner's re-entries, never both.
    takes_turns = slots == 0 && terms.auto_renew && !terms.max_hold && !(shared && owner);
    if (options.linger == interval{})
        return;
    linger = checked_length("linger", options.linger);
    if (!takes_turns || shared)
        refuse_option("linger is for an exclusive lease that renews itself, so it does not go with "
                      "shared, slots, max_hold or auto_renew = false");
}

acquire_request acquire_request::to_adopt(const settings& defaults, adopt_command asked,
                                          time_point now) {
    std::optional<wire::exported_lease> exported = wire::read_export(asked.exported);
    if (!exported)
        refuse_option("the text is not an exported lease; pass all that async_export gave");
    if (asked.options.shared || asked.options.slots)
        refuse_option("an adopted lease is exclusive, so it takes neither shared nor slots");
    if (asked.options.linger != interval{})
        refuse_option("an adopted lease cannot linger");
    asked.options.fence = asked.options.fence || exported->fenced;
    acquire_request request{defaults, exported->name, std::move(asked.options), false, now};
    request.slot_of = static_cast<std::uint16_t>(exported->slots);
    request.takes_turns = false;
    request.adopts = std::make_shared<std::string>(std::move(exported->value));
    return request;
}

} // namespace redlock::core
