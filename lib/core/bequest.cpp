#include "core/bequest.hpp"

#include "core/context.hpp"
#include "core/diagnosis.hpp"
#include "wire/export_text.hpp"

#include <utility>

namespace redlock::core {

bequest::bequest(context& shared, call_id id, std::shared_ptr<claim> ended, key_kind heir,
                 milliseconds ttl, bool fenced)
    : operation{shared, id},
      ended_{std::move(ended)},
      heir_{std::make_shared<claim>(claim{ended_->key, wire::retag(ended_->value, heir)})},
      kind_{heir},
      ttl_{ttl},
      fenced_{fenced} {}

void bequest::start() {
    round_ = watch(shared().nodes.start({action::swap, heir_, ttl_, 0, ended_->value}));
    // Nobody renews a record, so this is its one chance to reach the nodes that the lease missed.
    // Not so an export: a delayed copy would let its text be adopted a second time.
    if (kind_ == key_kind::record)
        shared().nodes.start({action::fill, heir_, ttl_});
}

void bequest::on_progress(round& from, std::size_t /*node*/) {
    const verdict result = from.answers().tally();
    if (result == verdict::pending)
        return;
    if (result == verdict::lost)
        return fail(swap_failure(from.answers()));

    detail::outcome done{.call = id()};
    if (kind_ == key_kind::exported) {
        const std::string name{shared().world.settings.name_of(heir_->key)};
        done.texts.push_back(wire::write_export({name, heir_->value, fenced_}));
    }
    shared().nodes.withdraw(ended_);
    complete(std::move(done));
    retire();
}

void bequest::cancel(call_id /*call*/) {
    fail(aborted());
}

void bequest::fail(error_code code) {
    shared().nodes.withdraw(ended_);
    shared().nodes.withdraw(heir_);
    complete(id(), describe(shared(), *round_.get(), code), code);
    retire();
}

} // namespace redlock::core
