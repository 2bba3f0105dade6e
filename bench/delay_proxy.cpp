#include "delay_proxy.hpp"

#include "measurement.hpp"

#include <array>
#include <chrono>
#include <csignal>
#include <map>
#include <memory>
#include <span>
#include <string>

#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

namespace redlock::bench {
namespace {

using support::checked;
using support::descriptor;

/// Requests get the whole delay, and replies none.
class relay {
public:
    void listen(const descriptor& socket, const delayed_route& route) {
        listeners_.emplace(socket.get(), route);
        watch(socket);
    }

    [[noreturn]] void run() {
        for (;;) {
            const clock::duration left = delayed_.empty()
                                             ? std::chrono::hours{1}
                                             : std::max(delayed_.begin()->first - clock::now(), {});
            const ::timespec timeout{left / std::chrono::seconds{1},
                                     (left % std::chrono::seconds{1}).count()};
            std::array<::epoll_event, 64> events{};
            const int ready =
                ::epoll_pwait2(epoll_.get(), events.data(), events.size(), &timeout, nullptr);
            const clock::time_point now = clock::now();
            for (const ::epoll_event& event :
                 std::span{events}.first(static_cast<std::size_t>(std::max(ready, 0))))
                listeners_.contains(event.data.fd) ? accept(event.data.fd)
                                                   : read(event.data.fd, now);
            while (!delayed_.empty() && delayed_.begin()->first <= clock::now()) {
                const auto due = delayed_.extract(delayed_.begin());
                write(*due.mapped().first, due.mapped().second);
            }
        }
    }

private:
    using socket_ptr = std::shared_ptr<const descriptor>;

    struct lane {
        socket_ptr from;
        socket_ptr to;
        clock::duration delay;
    };

    void watch(const descriptor& socket) {
        ::epoll_event wanted{EPOLLIN, {.fd = socket.get()}};
        checked(::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, socket.get(), &wanted), "epoll");
    }

    void accept(int listener) {
        const delayed_route& route = listeners_.at(listener);
        const auto client = std::make_shared<descriptor>(::accept(listener, nullptr, nullptr));
        const auto server = std::make_shared<support::loopback_socket>();
        server->connect(route.server_port);
        lanes_[client->get()] = {client, server,
                                 std::chrono::round<clock::duration>(route.round_trip)};
        lanes_[server->get()] = {server, client, {}};
        watch(*client);
        watch(*server);
    }

    void read(int socket, clock::time_point now) {
        const lane& way = lanes_.at(socket);
        const ::ssize_t size = ::recv(socket, buffer_.data(), buffer_.size(), 0);
        const std::string_view bytes{buffer_.data(),
                                     static_cast<std::size_t>(std::max<::ssize_t>(size, 0))};
        if (way.delay == clock::duration{})
            write(*way.to, bytes);
        else
            delayed_.emplace(now + way.delay, std::pair{way.to, bytes});
        if (bytes.empty()) {
            ::epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, socket, nullptr);
            lanes_.erase(socket);
        }
    }

    /// No bytes stand for the end of the stream.
    static void write(const descriptor& to, std::string_view bytes) {
        if (bytes.empty())
            ::shutdown(to.get(), SHUT_WR);
        else
            ::send(to.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    }

    descriptor epoll_{::epoll_create1(0)};
    std::map<int, delayed_route> listeners_;
    std::map<int, lane> lanes_;
    std::multimap<clock::time_point, std::pair<socket_ptr, std::string>> delayed_;
    std::vector<char> buffer_ = std::vector<char>(std::size_t{1} << 18U);
};

} // namespace

delay_proxy::delay_proxy(const std::vector<delayed_route>& routes) {
    const std::vector<support::loopback_socket> listeners(routes.size());
    for (const support::loopback_socket& each : listeners) {
        ports_.push_back(each.reserve_port());
        checked(::listen(each.get(), SOMAXCONN), "listen");
    }
    process_ = checked(::fork(), "fork");
    if (process_ != 0)
        return;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::prctl(PR_SET_TIMERSLACK, 1);
    try {
        relay all;
        for (std::size_t place = 0; place != routes.size(); ++place)
            all.listen(listeners[place], routes[place]);
        all.run();
    } catch (const std::exception&) {
        std::perror("redlock-bench: the proxy failed");
        ::_exit(1);
    }
}

delay_proxy::~delay_proxy() {
    ::kill(process_, SIGKILL);
    ::waitpid(process_, nullptr, 0);
}

} // namespace redlock::bench
