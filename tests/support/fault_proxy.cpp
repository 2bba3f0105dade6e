#include "support/fault_proxy.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/asio/write.hpp>

#include <algorithm>
#include <array>
#include <deque>
#include <vector>

namespace redlock::support {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using clock = std::chrono::steady_clock;
using flow = fault_proxy::flow;

constexpr auto quietly = asio::as_tuple(asio::use_awaitable);

struct rule {
    flow mode = flow::pass;
    std::chrono::microseconds delay{};
    std::string text{};
    std::string replacement{};

    /// Takes what can be passed on out of `pending`. The start of the text waits for its rest.
    std::string rewrite(std::string& pending) const {
        boost::replace_all(pending, text, replacement);
        std::size_t kept = text.empty() ? 0 : text.size() - 1;
        while (kept != 0 && !pending.ends_with(std::string_view{text}.substr(0, kept)))
            --kept;
        std::string ready = pending.substr(0, pending.size() - kept);
        pending.erase(0, ready.size());
        return ready;
    }
};

/// One direction of one connection.
struct lane {
    struct chunk {
        clock::time_point due;
        std::string bytes; // Empty for the end of the stream.
    };

    explicit lane(const asio::any_io_executor& executor) : source{executor}, wake{executor} {}

    void add(clock::time_point due, std::string bytes) {
        queue.push_back({due, std::move(bytes)});
        wake.cancel();
    }

    tcp::socket source;
    asio::steady_timer wake;
    std::deque<chunk> queue;
    bool detained = false;
};

using lane_ptr = std::shared_ptr<lane>;

asio::awaitable<void> fill(lane_ptr from, const rule* fate) {
    std::array<char, 65536> buffer{};
    std::string pending;
    for (bool open = true, swallowed = false; open;) {
        const auto [error, size] =
            co_await from->source.async_read_some(asio::buffer(buffer), quietly);
        open = !error;
        // TCP never delivers a stream with a hole in it.
        swallowed = swallowed || fate->mode == flow::swallow;
        std::string bytes = fate->rewrite(pending.append(buffer.data(), size));
        if (!open || (!swallowed && !bytes.empty()))
            from->add(clock::now() + fate->delay, open ? std::move(bytes) : "");
    }
}

asio::awaitable<void> empty(lane_ptr from, lane_ptr to, const rule* fate) {
    for (;;) {
        const bool blocked = from->queue.empty() || from->detained || fate->mode == flow::hold;
        if (blocked || from->queue.front().due > clock::now()) {
            from->wake.expires_at(blocked ? clock::time_point::max() : from->queue.front().due);
            co_await from->wake.async_wait(quietly);
            continue;
        }
        const std::string bytes = std::move(from->queue.front().bytes);
        from->queue.pop_front();
        if (bytes.empty())
            break;
        co_await asio::async_write(to->source, asio::buffer(bytes), quietly);
    }
    ::shutdown(to->source.native_handle(), SHUT_WR);
}

} // namespace

class fault_proxy::relay {
public:
    explicit relay(std::uint16_t server_port)
        : target{asio::ip::address_v4::loopback(), server_port} {
        asio::co_spawn(thread_, accept(), asio::detached);
    }

    relay(const relay&) = delete;
    relay& operator=(const relay&) = delete;

    ~relay() {
        thread_.stop();
        thread_.join();
    }

    /// Runs `change` on the proxy's thread, and lets every lane act on it.
    auto apply(auto change) {
        return asio::post(thread_, asio::use_future([&] {
                              for_each_lane(request_lanes, [](lane& each) { each.wake.cancel(); });
                              for_each_lane(reply_lanes, [](lane& each) { each.wake.cancel(); });
                              return change();
                          }))
            .get();
    }

    static void for_each_lane(const std::vector<std::weak_ptr<lane>>& lanes, auto visit) {
        for (const std::weak_ptr<lane>& each : lanes) {
            if (const lane_ptr alive = each.lock())
                visit(*alive);
        }
    }

private:
    asio::awaitable<void> accept() {
        for (;;) {
            const auto client = std::make_shared<lane>(thread_.get_executor());
            const auto server = std::make_shared<lane>(thread_.get_executor());
            co_await acceptor_.async_accept(client->source, quietly);
            ++accepted;
            if (const auto [error] =
                    co_await server->source.async_connect(tcp::endpoint{target}, quietly);
                error)
                continue;
            open(client, server, request_rule, request_lanes);
            open(server, client, reply_rule, reply_lanes);
        }
    }

    void open(const lane_ptr& from, const lane_ptr& to, const rule& fate,
              std::vector<std::weak_ptr<lane>>& lanes) {
        const int on = 1;
        ::setsockopt(from->source.native_handle(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
        std::erase_if(lanes, [](const std::weak_ptr<lane>& each) { return each.expired(); });
        lanes.push_back(from);
        asio::co_spawn(thread_, fill(from, &fate), asio::detached);
        asio::co_spawn(thread_, empty(from, to, &fate), asio::detached);
    }

    asio::thread_pool thread_{1};
    tcp::acceptor acceptor_{thread_, {asio::ip::address_v4::loopback(), 0}};

public:
    const std::uint16_t port = acceptor_.local_endpoint().port();
    tcp::endpoint target;
    rule request_rule;
    rule reply_rule;
    std::vector<std::weak_ptr<lane>> request_lanes;
    std::vector<std::weak_ptr<lane>> reply_lanes;
    std::size_t accepted = 0;
};

fault_proxy::fault_proxy(std::uint16_t server_port)
    : relay_{std::make_unique<relay>(server_port)} {}

fault_proxy::~fault_proxy() = default;

std::uint16_t fault_proxy::port() const noexcept {
    return relay_->port;
}

std::string fault_proxy::address() const {
    return "127.0.0.1:" + std::to_string(port());
}

void fault_proxy::rewrite_requests(std::string text, std::string replacement) {
    relay_->apply([&] {
        relay_->request_rule.text = std::move(text);
        relay_->request_rule.replacement = std::move(replacement);
    });
}

void fault_proxy::retarget(std::uint16_t server_port) {
    relay_->apply([&] { relay_->target.port(server_port); });
}

void fault_proxy::requests(flow mode) {
    relay_->apply([&] { relay_->request_rule.mode = mode; });
}

void fault_proxy::replies(flow mode) {
    relay_->apply([&] { relay_->reply_rule.mode = mode; });
}

void fault_proxy::traffic(flow mode) {
    relay_->apply([&] { relay_->request_rule.mode = relay_->reply_rule.mode = mode; });
}

void fault_proxy::delay_requests(std::chrono::microseconds delay) {
    relay_->apply([&] { relay_->request_rule.delay = delay; });
}

void fault_proxy::delay_replies(std::chrono::microseconds delay) {
    relay_->apply([&] { relay_->reply_rule.delay = delay; });
}

void fault_proxy::cut() {
    relay_->apply([&] {
        relay::for_each_lane(relay_->request_lanes, [](lane& each) {
            each.detained = !each.queue.empty();
            ::shutdown(each.source.native_handle(), SHUT_RDWR);
        });
    });
}

void fault_proxy::deliver_cut() {
    relay_->apply([&] {
        relay::for_each_lane(relay_->request_lanes, [](lane& each) { each.detained = false; });
    });
}

void fault_proxy::reset() {
    relay_->apply([&] {
        for (const auto* lanes : {&relay_->request_lanes, &relay_->reply_lanes}) {
            relay::for_each_lane(*lanes, [](lane& each) {
                boost::system::error_code ignored;
                each.source.set_option(tcp::socket::linger{true, 0}, ignored);
                each.source.close(ignored);
            });
        }
    });
}

void fault_proxy::inject_reply(const std::string& bytes) {
    relay_->apply([&] {
        relay::for_each_lane(relay_->reply_lanes,
                             [&](lane& each) { each.add(clock::now(), bytes); });
    });
}

std::size_t fault_proxy::connections_accepted() const {
    return relay_->apply([&] { return relay_->accepted; });
}

bool fault_proxy::holds(const std::string& text) const {
    return relay_->apply([&] {
        std::string held;
        relay::for_each_lane(relay_->request_lanes, [&](const lane& each) {
            for (const lane::chunk& part : each.queue)
                held += part.bytes;
        });
        return held.find(text) != std::string::npos;
    });
}

} // namespace redlock::support
