#include "simulator/worker.hpp"

#include <algorithm>
#include <utility>

namespace redlock::sim {

using namespace std::chrono_literals;

worker::worker(scene& where, std::string label, std::string wanted)
    : scene_{&where}, label_{std::move(label)}, wanted_{std::move(wanted)} {
    start();
}

void worker::start() {
    process_ = &scene_->new_client();
    survivors_.push_back(process_);
    process_->after_step = [this] { observe(); };
    later(scene_->dice.between(0s, scene_->max_ttl / 4), [this] { acquire(); });
}

bool worker::finished() const {
    return std::ranges::all_of(survivors_, [](client* each) {
        return each->engine().closed() && each->pending_calls() == 0;
    });
}

/// The old lease keeps the validity that it last claimed: its work may still be running.
void worker::stop(bool killed) {
    ++life_;
    held_ = nullptr;
    process_->after_step = nullptr;
    process_->paused = killed;
    for (route& path : process_->routes)
        path.holds_requests = false;
    if (killed && scene_->dice.one_in(2)) // Or its whole machine is gone.
        scene_->all.kill(*process_);
    if (killed)
        survivors_.pop_back();
    else
        process_->submit(core::close_command{});
}

void worker::later(time delay, std::function<void()> action) {
    scene_->all.after(delay, [this, life = life_, action = std::move(action)] {
        if (life == life_ && process_->paused)
            later(scene_->max_ttl / 16, action);
        else if (life == life_)
            action();
    });
}

void worker::upon(const call& pending, std::function<void()> action) {
    pending->then = [this, life = life_, action = std::move(action)](const call_record&) {
        if (life == life_)
            action();
    };
}

acquire_options worker::random_options() {
    support::dice& dice = scene_->dice;
    const time max_ttl = scene_->max_ttl;
    acquire_options options{.fence = scene_->has_fences && dice.one_in(2),
                            .shared = scene_->slots == 0 && scene_->has_readers && dice.one_in(2)};
    if (scene_->slots != 0)
        options.slots = scene_->slots;
    if (scene_->has_lingering && scene_->slots == 0 && !options.shared && !dice.one_in(4))
        options.linger = max_ttl * (dice.one_in(4) ? 0.05 : 2);
    if (scene_->calm || options.linger != interval{})
        return options;
    options.auto_renew = !dice.one_in(3);
    if (dice.one_in(4))
        options.ttl = dice.between(max_ttl / 8, max_ttl);
    if (dice.one_in(4))
        options.timeout = dice.between(0s, dice.one_of<time>({5ms, max_ttl}));
    if (dice.one_in(8))
        options.max_hold = dice.between(max_ttl / 8, 2 * max_ttl);
    return options;
}

void worker::acquire() {
    if (scene_->over) {
        process_->submit(core::close_command{});
        return;
    }
    support::dice& dice = scene_->dice;
    const acquire_options options = random_options();
    const call pending = ask(options);
    if (!scene_->calm && dice.one_in(8))
        later(dice.between(0s, 10ms), [this, pending] { process_->cancel(pending); });
    for (std::size_t more = !scene_->calm && dice.one_in(4) ? 1 + dice.below(4) : 0; more != 0;
         --more)
        add_caller(dice.one_in(4) ? random_options() : options);
    upon(pending, [this, weak = std::weak_ptr{pending}, shared = options.shared] {
        if (const call ended = weak.lock(); ended->lease)
            on_granted(ended, shared);
        else
            later(scene_->dice.between(1ms, scene_->max_ttl / 4), [this] { acquire(); });
    });
}

/// Another caller in the same process. It stands in its line, and gives up or holds for a moment.
void worker::add_caller(const acquire_options& options) {
    const call extra = process_->acquire(wanted_, options);
    extra->then = [this, who = process_, weak = std::weak_ptr{extra},
                   shared = options.shared](const call_record&) {
        if (const call ended = weak.lock(); ended->lease)
            hold_briefly(*who, ended, shared);
    };
    scene_->all.after(scene_->dice.between(0s, scene_->max_ttl),
                      [who = process_, extra] { who->cancel(extra); });
}

void worker::hold_briefly(client& who, const call& lease, bool shared) {
    const time now = scene_->all.now();
    const time length = scene_->dice.between(0s, 4ms);
    const time valid_until = who.clock().when(who.clock().read(now) + who.remaining(lease));
    if (who.valid(lease)) {
        scene_->record.tenures.push_back(
            {"beside " + label_, wanted_, now, std::min(now + length, valid_until),
             lease->lease->fence(wanted_), shared, std::max<std::size_t>(scene_->slots, 1)});
    }
    scene_->all.after(length, [&who, lease] { who.release(lease); });
}

call worker::ask(const acquire_options& options) {
    support::dice& dice = scene_->dice;
    const bool wait = scene_->calm || !dice.one_in(3);
    names_ = {wanted_};
    if (!scene_->calm && dice.one_in(40))
        process_->submit(core::break_command{wanted_, {}});
    if (!scene_->calm && scene_->exports.contains(wanted_) && options.linger == interval{} &&
        dice.one_in(3))
        return process_->adopt(scene_->exports[wanted_], options);
    if (scene_->names.size() == 1 || !dice.one_in(3))
        return wait ? process_->acquire(wanted_, options) : process_->try_acquire(wanted_, options);
    names_.emplace_back(wanted_ == "lock" ? "other" : "lock");
    return process_->acquire_all(names_, options, wait);
}

std::span<checker::tenure> worker::tenures() const {
    return std::span{scene_->record.tenures}.subspan(tenure_, names_.size());
}

void worker::on_granted(const call& lease, bool shared) {
    const time now = scene_->all.now();
    held_ = lease;
    seen_invalid_ = false;
    tenure_ = scene_->record.tenures.size();
    for (const std::string& name : names_) {
        scene_->record.tenures.push_back({label_ + std::to_string(life_), name, now, now,
                                          lease->lease->fence(name), shared,
                                          std::max<std::size_t>(scene_->slots, 1)});
    }
    upon(process_->wait_lost(lease), [this, tenure = tenure_] { on_loss_signal(tenure); });

    const time max_ttl = scene_->max_ttl;
    const time longest =
        scene_->calm ? max_ttl / 4 : scene_->dice.one_of<time>({8ms, max_ttl / 8, 2 * max_ttl});
    work(now + scene_->dice.between(0s, longest));
}

/// Checks the lease, and writes a little later: a pause in between makes the write stale.
void worker::work(time until) {
    if (scene_->all.now() >= until || !process_->valid(held_))
        return release();
    support::dice& dice = scene_->dice;
    if (!scene_->calm && dice.one_in(6))
        process_->extend(held_, dice.between(scene_->max_ttl / 8, scene_->max_ttl));
    later(std::min(until - scene_->all.now(), scene_->max_ttl / 4), [this, until] {
        if (tenures()[0].fence != 0 && !tenures()[0].shared)
            scene_->record.writes.push_back({scene_->all.now(), tenure_});
        work(until);
    });
}

/// Records until when, in true time, the lease would say that it is valid.
void worker::observe() {
    if (!held_)
        return;
    const time now = scene_->all.now();
    const time left = process_->remaining(held_);
    if (left != time{} && seen_invalid_)
        scene_->record.complaints.push_back(label_ + "'s lease became valid again");
    seen_invalid_ = left == time{};
    for (checker::tenure& each : tenures())
        each.until = seen_invalid_ ? std::min(each.until, now)
                                   : process_->clock().when(process_->clock().read(now) + left);
}

void worker::on_loss_signal(std::size_t tenure) {
    if (!held_ || tenure != tenure_)
        return; // Released.
    const checker::tenure& claimed = scene_->record.tenures[tenure];
    if (process_->valid(held_))
        scene_->record.complaints.push_back(label_ +
                                            " was told of a loss while its lease was valid");
    if (scene_->all.now() > claimed.until && process_->resumed_at < claimed.from)
        scene_->record.complaints.push_back(label_ + " was told of a loss after its validity");
}

void worker::release() {
    for (checker::tenure& each : tenures())
        each.until = std::min(each.until, scene_->all.now());
    if (!scene_->calm && scene_->dice.one_in(8))
        return hand_over();
    const call releasing = process_->release(std::exchange(held_, nullptr));
    if (scene_->dice.one_in(2))
        upon(releasing, [this] { rest(); });
    else
        rest();
}

void worker::hand_over() {
    const call exporting = process_->transfer(std::exchange(held_, nullptr), key_kind::exported);
    upon(exporting, [this, weak = std::weak_ptr{exporting}] {
        if (const call ended = weak.lock(); !ended->code)
            scene_->exports[wanted_] = ended->exported;
        rest();
    });
}

void worker::rest() {
    const bool is_eager = scene_->has_lingering && scene_->dice.one_in(2);
    later(scene_->dice.between(0s, is_eager ? 2ms : scene_->max_ttl / 4), [this] { acquire(); });
}

} // namespace redlock::sim
