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
    habit_ = usual_options();
    process_->after_step = [this] { observe(); };
    later(scene_->dice.between(0s, scene_->is_relaxed() ? scene_->max_ttl / 4 : 2ms),
          [this] { acquire(); });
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

void worker::drain() {
    ++life_;
    process_->after_step = nullptr;
    scene_->audit.note_drain(*process_);
    process_->submit(core::drain_command{});
    if (held_)
        process_->release(end_hold());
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

acquire_options worker::usual_options() {
    support::dice& dice = scene_->dice;
    acquire_options options{.task = dice.one_in(8) ? "another task" : "",
                            .fence =
                                scene_->has_fences && (scene_->is_always_fenced || dice.one_in(2)),
                            .shared = scene_->slots == 0 && scene_->has_readers && dice.one_in(2)};
    if (scene_->slots != 0)
        options.slots = scene_->slots;
    if (scene_->has_lingering && scene_->slots == 0 && !options.shared && !dice.one_in(4))
        options.linger = scene_->max_ttl * (dice.one_in(4) ? 0.05 : 2);
    return options;
}

acquire_options worker::random_options() {
    support::dice& dice = scene_->dice;
    const time max_ttl = scene_->max_ttl;
    if (!scene_->is_relaxed() && (scene_->calm || !dice.one_in(8)))
        return habit_;
    acquire_options options = usual_options();
    if (scene_->calm || options.linger != interval{})
        return options;
    if (options.slots && dice.one_in(8)) // A program that is wrong about the name.
        options = {.slots = dice.one_in(2) ? std::nullopt : std::optional{scene_->slots + 1}};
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
    if (!scene_->calm && options.fence && dice.one_in(8))
        add_burst();
    if (!scene_->calm && dice.one_in(8))
        later(dice.between(0s, 10ms), [this, pending] { process_->cancel(pending); });
    for (std::size_t more = !scene_->calm && dice.one_in(4) ? 1 + dice.below(4) : 0; more != 0;
         --more)
        add_caller(dice.one_in(4) ? random_options() : options);
    if (!scene_->calm && dice.one_in(4))
        later(dice.between(0s, scene_->usual_hold), [this, options] { add_caller(options); });
    upon(pending, [this, weak = std::weak_ptr{pending}, options] {
        if (const call ended = weak.lock(); ended->lease)
            on_granted(ended, options);
        else
            later(scene_->dice.between(1ms, scene_->max_ttl / (scene_->is_relaxed() ? 4 : 16)),
                  [this] { acquire(); });
    });
}

/// Many fenced calls at once go to the nodes in another way than a few.
void worker::add_burst() {
    for (const char* name : {"0", "1", "2", "3", "4", "5", "6", "7"})
        hold_briefly(process_->try_acquire(name, {.fence = true}), name);
}

/// Another caller in the same process. It stands in its line, and gives up or holds for a moment.
void worker::add_caller(const acquire_options& options) {
    if (scene_->calm)
        return;
    const call extra = process_->acquire(wanted_, options);
    hold_briefly(extra, wanted_);
    scene_->all.after(scene_->dice.between(0s, scene_->max_ttl),
                      [who = process_, extra] { who->cancel(extra); });
}

void worker::hold_briefly(const call& pending, const std::string& name) {
    pending->then = [this, who = process_, weak = std::weak_ptr{pending},
                     name](const call_record&) {
        const call lease = weak.lock();
        if (!lease->lease)
            return;
        const acquire_options& options = lease->options.value();
        const time now = scene_->all.now();
        const time length = scene_->dice.between(0s, std::min<time>(scene_->usual_hold, 4ms));
        scene_->record.tenures.push_back(
            {"beside " + label_, name, now, std::min(now + length, who->valid_until(lease)),
             lease->lease->fence(), options.shared, options.slots.value_or(1), lease->started_at});
        scene_->all.after(length, [who, lease] { who->release(lease); });
    };
}

call worker::ask(const acquire_options& options) {
    support::dice& dice = scene_->dice;
    const bool wait = scene_->calm || !dice.one_in(3);
    names_ = {wanted_};
    if (!scene_->calm && dice.one_in(scene_->is_relaxed() || scene_->has_favourite ? 40 : 200))
        scene_->audit.note_break(process_->submit(core::break_command{wanted_, {}}));
    if (!scene_->calm && scene_->slots == 0 && scene_->exports.contains(wanted_) &&
        options.linger == interval{} && dice.one_in(scene_->is_relaxed() ? 3 : 20))
        return process_->adopt(scene_->exports[wanted_], options);
    if (scene_->names.size() == 1 || !dice.one_in(3))
        return wait ? process_->acquire(wanted_, options) : process_->try_acquire(wanted_, options);
    names_.emplace_back(wanted_ == "lock" ? "other" : "lock");
    scene_->on_call_for_names(*this);
    return process_->acquire_all(names_, options, wait);
}

std::span<checker::tenure> worker::tenures() const {
    return std::span{scene_->record.tenures}.subspan(tenure_, names_.size());
}

void worker::on_granted(const call& lease, const acquire_options& options) {
    const time now = scene_->all.now();
    held_ = lease;
    seen_invalid_ = false;
    tenure_ = scene_->record.tenures.size();
    for (const std::string& name : names_) {
        scene_->record.tenures.push_back({label_ + std::to_string(life_), name, now, now,
                                          lease->lease->fence(name), options.shared,
                                          options.slots.value_or(1), lease->started_at});
    }
    upon(process_->wait_lost(lease), [this, tenure = tenure_] { on_loss_signal(tenure); });

    if (!scene_->calm && scene_->dice.one_in(100)) { // It learns of a loss with validity left.
        scene_->audit.note_break(process_->submit(core::break_command{wanted_, {}}));
        later(scene_->usual_latency(), [this, lease] { process_->extend(lease); });
    }

    const time max_ttl = scene_->max_ttl;
    time longest = scene_->usual_hold;
    if (scene_->calm)
        longest = max_ttl / 4;
    else if (scene_->is_relaxed() || scene_->dice.one_in(100))
        longest = scene_->dice.one_of<time>({8ms, max_ttl / 8, 2 * max_ttl});
    work(now + scene_->dice.between(0s, longest));
}

/// Checks the lease, and writes a little later: a pause in between makes the write stale.
void worker::work(time until) {
    if (!process_->valid(held_) && !held_->lease->loss() &&
        process_->resumed_at < tenures()[0].from)
        scene_->record.complaints.push_back(label_ + "'s lease ran out, and it was not told");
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
        each.until = seen_invalid_ ? std::min(each.until, now) : process_->valid_until(held_);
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

call worker::end_hold() {
    for (checker::tenure& each : tenures())
        each.until = std::min(each.until, scene_->all.now());
    return std::exchange(held_, nullptr);
}

void worker::release() {
    if (!scene_->calm && scene_->dice.one_in(scene_->is_relaxed() ? 8 : 200))
        return hand_over();
    const call releasing = process_->release(end_hold());
    scene_->on_release(*this);
    if (scene_->dice.one_in(2))
        upon(releasing, [this] { rest(); });
    else
        rest();
}

void worker::hand_over() {
    const call exporting = process_->transfer(end_hold(), key_kind::exported);
    upon(exporting, [this, weak = std::weak_ptr{exporting}] {
        if (const call ended = weak.lock(); !ended->code)
            scene_->exports[wanted_] = ended->exported;
        rest();
    });
}

void worker::rest() {
    time longest = std::min<time>(scene_->usual_hold, 2ms);
    if (scene_->is_relaxed() && (!scene_->has_lingering || scene_->dice.one_in(2)))
        longest = scene_->max_ttl / 4;
    else if (scene_->has_favourite && label_ != "A" && !scene_->calm)
        longest = 4 * scene_->max_ttl;
    else if (scene_->calm)
        longest = 2ms;
    later(scene_->dice.between(0s, longest), [this] { acquire(); });
}

} // namespace redlock::sim
