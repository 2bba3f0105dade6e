#include "testing/network.hpp"

#include "net/system.hpp"

#include <boost/asio/post.hpp>

#include <algorithm>
#include <utility>

namespace redlock::testing {
namespace {

using namespace std::chrono_literals;
using std::chrono::floor;
using std::chrono::milliseconds;

/// Just after a tick of every common schedule, so that an advance of N periods has N ticks.
constexpr auto first_instant = std::chrono::sys_days{std::chrono::January / 7 / 2030} + 250ms;

/// Longer than any `max_ttl`, so that the restart guard does not hold up the start.
constexpr milliseconds first_uptime = std::chrono::years{2};

} // namespace

/// One connection. The network's mutex guards its state.
class network::pipe final : public net::transport, public std::enable_shared_from_this<pipe> {
public:
    pipe(std::shared_ptr<network> whole, boost::asio::any_io_executor executor,
         std::weak_ptr<net::connection_owner> owner, std::size_t link, std::size_t server)
        : network_{std::move(whole)},
          executor_{std::move(executor)},
          owner_{std::move(owner)},
          link_{link},
          server_{server} {}

    void open() override {
        const std::scoped_lock guard{network_->mutex_};
        network_->pipes_.push_back(shared_from_this());
        is_cut_ = !network_->is_reachable_ || server_ >= network_->size();
        announce();
    }

    void send(std::string& bytes) override {
        const std::scoped_lock guard{network_->mutex_};
        const std::vector<words> commands = resp::decode_commands(std::exchange(bytes, {}));
        if (is_cut_)
            return;
        network_->set_clocks();
        for (const words& command : commands) {
            if (command.front() == "SUBSCRIBE")
                channel_ = command.at(1);
            reply(network_->servers_[server_].execute(command));
        }
    }

    /// Lets go of the executor too, since this may outlive its context.
    void close() override {
        const std::scoped_lock guard{network_->mutex_};
        std::erase(network_->pipes_, shared_from_this());
        executor_ = nullptr;
    }

    void abandon() override { close(); }
    void cancel() override {}

    /// Tells the owner all that has happened since the last time.
    void deliver() {
        const std::shared_ptr<net::connection_owner> owner = owner_.lock();
        if (!owner)
            return;
        owner->guarded([&] {
            std::unique_lock guard{network_->mutex_};
            if (!std::exchange(has_news_, false) || !executor_)
                return;
            const bool is_cut = is_cut_;
            const std::string replies = std::exchange(replies_, {});
            guard.unlock();
            if (is_cut) {
                close();
                owner->on_disconnected(link_, {answer::unreachable, "Connection refused"});
            } else if (replies.empty()) {
                owner->on_connected(link_, "127.0.0.1");
            } else {
                owner->on_received(link_, replies);
            }
        });
    }

    // The rest need the network's mutex.

    [[nodiscard]] bool has_news() const noexcept { return has_news_; }
    [[nodiscard]] std::size_t server() const noexcept { return server_; }

    void cut() {
        is_cut_ = true;
        announce();
    }

    /// Returns whether it is subscribed to the channel.
    bool hear(const std::string& channel, const std::string& message) {
        if (is_cut_ || channel != channel_)
            return false;
        reply(resp::message(channel, message));
        return true;
    }

private:
    void reply(const resp::reply& whole) {
        replies_ += resp::encode(whole);
        announce();
    }

    void announce() {
        has_news_ = true;
        if (std::exchange(is_posted_, true))
            return;
        boost::asio::post(executor_, [self = shared_from_this()] {
            {
                const std::scoped_lock guard{self->network_->mutex_};
                self->is_posted_ = false;
            }
            self->deliver();
        });
    }

    const std::shared_ptr<network> network_;
    boost::asio::any_io_executor executor_; ///< Null once it is closed.
    const std::weak_ptr<net::connection_owner> owner_;
    const std::size_t link_;
    const std::size_t server_;
    std::string channel_;
    std::string replies_;
    bool is_cut_ = false;
    bool has_news_ = false;
    bool is_posted_ = false;
};

network::network(std::size_t count) : start_{net::steady_now(), first_instant} {
    for (std::size_t server = 0; server != count; ++server) {
        const milliseconds booted = first_instant.time_since_epoch() - first_uptime;
        servers_.emplace_back("node" + std::to_string(server), booted).publish =
            [this, server](const std::string& channel, const std::string& message) {
                return std::ranges::count_if(pipes_, [&](const std::shared_ptr<pipe>& each) {
                    return each->server() == server && each->hear(channel, message);
                });
            };
    }
}

core::instant network::now() const noexcept {
    const core::time_point steady = net::steady_now() + skipped();
    return {steady, start_.wall + (steady - start_.steady)};
}

bool network::skip_to(core::time_point time) {
    const std::scoped_lock guard{mutex_};
    if (std::ranges::any_of(pipes_, &pipe::has_news))
        return false;
    skipped_ = std::max(skipped(), time - net::steady_now());
    return true;
}

void network::set_clocks() {
    const auto time = floor<milliseconds>(now().wall.time_since_epoch());
    for (fake_server& each : servers_)
        each.set_time(time);
}

std::shared_ptr<net::transport> network::connect(boost::asio::any_io_executor executor,
                                                 std::weak_ptr<net::connection_owner> owner,
                                                 std::size_t link, std::size_t server) {
    return std::make_shared<pipe>(shared_from_this(), std::move(executor), std::move(owner), link,
                                  server);
}

void network::deliver() {
    for (;;) {
        std::unique_lock guard{mutex_};
        const auto found = std::ranges::find_if(pipes_, &pipe::has_news);
        if (found == pipes_.end())
            return;
        const std::shared_ptr<pipe> next = (*found)->shared_from_this();
        guard.unlock();
        next->deliver();
    }
}

void network::visit(const std::function<void(servers&)>& action) {
    const std::scoped_lock guard{mutex_};
    set_clocks();
    action(servers_);
}

void network::set_reachable(bool is_reachable) {
    const std::scoped_lock guard{mutex_};
    is_reachable_ = is_reachable;
    if (!is_reachable)
        std::ranges::for_each(pipes_, &pipe::cut);
}

void network::restart(std::size_t server) {
    visit([&](servers& all) {
        all.at(server).restart();
        for (const std::shared_ptr<pipe>& each : pipes_) {
            if (each->server() == server)
                each->cut();
        }
    });
}

} // namespace redlock::testing
