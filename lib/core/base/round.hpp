#pragma once

#include "core/base/time.hpp"
#include "core/base/voters.hpp"
#include "wire/replies.hpp"
#include "wire/requests.hpp"

#include <redlock/options.hpp>
#include <redlock/report.hpp>

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redlock::core {

namespace ask = wire::ask;

/// One attempt's key and value, and what has become of them. No two attempts share a value, so
/// a late release of one cannot touch the next.
struct claim {
    std::string key{};
    std::string value{};

    /// The nodes that may have the key, and so are due a release.
    std::bitset<max_nodes> written{};

    /// Set with the release. From then on nothing else is sent for this claim.
    bool withdrawn = false;

    /// If the key is a slot of a semaphore, the semaphore's number of slots.
    std::uint16_t slots = 0;

    [[nodiscard]] std::string_view semaphore_key() const noexcept {
        return std::string_view{key}.substr(0, key.rfind(slot_infix));
    }
};

/// What a node said beyond its answer.
struct node_detail {
    std::size_t node;
    std::string text{};
    std::optional<redlock::holder> holder{};
    wire::scan_step scanned{};
};

class round;

class round_observer {
public:
    virtual void on_answer(round& from, std::size_t node) = 0;

protected:
    ~round_observer() = default;
};

/// One request to all nodes, and their answers. Nodes keep the round until they have replied, so
/// a late reply has nowhere to go but to the request that it belongs to.
class round : public boost::intrusive_ref_counter<round, boost::thread_unsafe_counter> {
public:
    round(std::shared_ptr<core::claim> subject, wire::request asked, time_point started,
          std::size_t nodes) noexcept
        : claim_{std::move(subject)},
          request_{std::move(asked)},
          started_{started},
          answers_{nodes} {}

    [[nodiscard]] core::claim& claim() const noexcept { return *claim_; }
    [[nodiscard]] const std::shared_ptr<core::claim>& shared_claim() const noexcept {
        return claim_;
    }
    [[nodiscard]] const wire::request& request() const noexcept { return request_; }

    /// Whether the request is of one of these kinds.
    template <class... Kind>
    [[nodiscard]] bool asks() const noexcept {
        return wire::is<Kind...>(request_);
    }

    /// A time before the request was written to any node.
    [[nodiscard]] time_point started() const noexcept { return started_; }

    [[nodiscard]] const core::answers& answers() const noexcept { return answers_; }
    [[nodiscard]] const std::vector<node_detail>& details() const noexcept { return details_; }

    // The largest fence counter and the largest ticket in any node's reply.
    [[nodiscard]] std::uint64_t largest_counter() const noexcept { return largest_counter_; }
    [[nodiscard]] std::int64_t largest_ticket() const noexcept { return largest_ticket_; }

    /// Only a node's first answer counts: a reply after a timeout changes nothing.
    void record(std::size_t node, answer given) {
        if (answers_[node] != answer::pending)
            return;
        answers_[node] = given;
        if (observer_ != nullptr)
            observer_->on_answer(*this, node);
    }

    void add(node_detail said) {
        if (answers_[said.node] == answer::pending)
            details_.push_back(std::move(said));
    }

    void see_counter(std::uint64_t counter) noexcept {
        largest_counter_ = std::max(largest_counter_, counter);
    }

    void see_ticket(std::int64_t ticket) noexcept {
        largest_ticket_ = std::max(largest_ticket_, ticket);
    }

    void report_to(round_observer* observer) noexcept { observer_ = observer; }

    /// Whether the round must get a script call of its own, since one that it shared was denied.
    [[nodiscard]] bool isolated() const noexcept { return isolated_; }
    void isolate() noexcept { isolated_ = true; }

private:
    std::shared_ptr<core::claim> claim_;
    wire::request request_;
    time_point started_;
    round_observer* observer_ = nullptr;
    std::uint64_t largest_counter_ = 0;
    std::int64_t largest_ticket_ = 0;
    std::vector<node_detail> details_;
    core::answers answers_;
    bool isolated_ = false;
};

using round_ptr = boost::intrusive_ptr<round>;

/// A round, whose answers go to an observer for as long as this handle has it.
class watched_round {
public:
    watched_round() noexcept = default;
    watched_round(round_ptr watched, round_observer& observer) noexcept
        : round_{std::move(watched)} {
        round_->report_to(&observer);
    }

    watched_round(const watched_round&) = delete;
    watched_round& operator=(const watched_round&) = delete;
    watched_round(watched_round&&) noexcept = default;

    watched_round& operator=(watched_round&& other) noexcept {
        unwatch();
        round_ = std::move(other.round_);
        return *this;
    }

    ~watched_round() { unwatch(); }

    void unwatch() noexcept {
        if (round_)
            round_->report_to(nullptr);
        round_ = nullptr;
    }

    [[nodiscard]] round* get() const noexcept { return round_.get(); }

private:
    round_ptr round_;
};

} // namespace redlock::core
