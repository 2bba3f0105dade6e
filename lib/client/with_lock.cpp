#include <redlock/detail/with_lock.hpp>

#include "client/guarded_run.hpp"
#include "client/submit.hpp"
#include "common/refusal.hpp"
#include "net/backend.hpp"

#include <redlock/client.hpp>
#include <redlock/error.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>

namespace redlock::detail {
namespace {

/// Acquires, runs and releases. Every step is on one strand, because cancellation can come at any.
class with_lock : public std::enable_shared_from_this<with_lock> {
public:
    with_lock(std::unique_ptr<locked_work> work, const asio::any_io_executor& executor)
        : strand_{asio::prefer(executor, asio::execution::outstanding_work_t::tracked)},
          work_{std::move(work)} {}

    void start(const caller& from, name_list names, saved_options options) {
        auto token = with_report(asio::bind_cancellation_slot(
            acquiring_.slot(),
            asio::bind_executor(strand_, [self = shared_from_this()](
                                             const std::exception_ptr& failure, lease held) {
                self->on_acquired(failure, std::move(held));
            })));
        if (names.names.size() == 1) {
            async_call<start_acquire, lease>(from, std::move(token), std::move(names.names.front()),
                                             std::move(options), true);
        } else {
            async_call<start_acquire_all, lease>(from, std::move(token), std::move(names),
                                                 std::move(options), true);
        }
    }

    void cancel(asio::cancellation_type type) {
        asio::post(strand_, [self = shared_from_this(), type] {
            if (!self->run_) {
                self->cancelled_ = true;
                self->acquiring_.emit(type);
            } else if (heeds(irreversible, type)) {
                self->run_->cancel(type & irreversible);
            }
        });
    }

private:
    void on_acquired(const std::exception_ptr& failure, lease held) {
        lease_ = std::move(held);
        if (failure)
            return finish(failure);
        if (cancelled_)
            return release(to_exception(aborted(), nullptr));
        run_ = std::make_shared<guarded_run>(strand_);
        asio::co_spawn(strand_, run_->run(lease_, [this] { return work_->run(lease_); }),
                       [self = shared_from_this()](const std::exception_ptr& thrown) {
                           self->release(thrown);
                       });
    }

    void release(const std::exception_ptr& failure) {
        lease_.async_release(asio::bind_executor(
            strand_, [self = shared_from_this(), failure](error_code, release_status) {
                self->finish(failure);
            }));
    }

    void finish(const std::exception_ptr& failure) {
        const asio::any_io_executor running = strand_.get_inner_executor();
        work_->complete(failure, &running);
    }

    strand strand_;
    std::unique_ptr<locked_work> work_;
    lease lease_;
    asio::cancellation_signal acquiring_;
    std::shared_ptr<guarded_run> run_;
    bool cancelled_ = false;
};

} // namespace

void start_with_lock(const caller& from, name_list names, saved_options options,
                     std::unique_ptr<locked_work> work, const asio::any_io_executor& executor,
                     asio::cancellation_slot slot) {
    // In these cases the executor may never run the strand.
    if (is_inherited(from))
        return work->complete(to_exception(errc::forked, nullptr), nullptr);
    if (!from.backend || from.backend->inbox.closed())
        return work->complete(to_exception(aborted(), nullptr), nullptr);

    const auto call = std::make_shared<with_lock>(std::move(work), executor);
    if (slot.is_connected()) {
        slot.assign([weak = std::weak_ptr{call}](asio::cancellation_type type) {
            if (const auto running = weak.lock())
                running->cancel(type);
        });
    }
    call->start(from, std::move(names), std::move(options));
}

} // namespace redlock::detail
