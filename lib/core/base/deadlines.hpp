#pragma once

#include "core/base/time.hpp"

#include <boost/intrusive/set.hpp>

namespace redlock::core {

/// Something that wants to be woken at a time. Destroying it cancels the wake-up.
class alarm {
public:
    virtual void on_alarm() = 0;

    friend bool operator<(const alarm& left, const alarm& right) noexcept {
        return left.at_ < right.at_;
    }

protected:
    ~alarm() = default;

private:
    friend class deadlines;
    using hook = boost::intrusive::set_member_hook<
        boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

    hook hook_;
    time_point at_;
};

/// Every alarm in time order, so that one timer serves them all.
class deadlines {
public:
    /// Replaces the alarm's earlier time, if it had one.
    void set(alarm& wanted, time_point at) noexcept {
        wanted.hook_.unlink();
        wanted.at_ = at;
        if (at != never)
            alarms_.insert(alarms_.end(), wanted);
    }

    [[nodiscard]] time_point next() const noexcept {
        return alarms_.empty() ? never : alarms_.begin()->at_;
    }

    void ring_until(time_point now) {
        while (next() <= now) {
            alarm& due = *alarms_.begin();
            due.hook_.unlink();
            due.on_alarm();
        }
    }

private:
    boost::intrusive::multiset<alarm,
                               boost::intrusive::member_hook<alarm, alarm::hook, &alarm::hook_>,
                               boost::intrusive::constant_time_size<false>>
        alarms_;
};

} // namespace redlock::core
