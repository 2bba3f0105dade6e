#include "subjects.hpp"

#include "support/descriptor.hpp"

#include <spdlog/fmt/compile.h>
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>
#include <deque>
#include <functional>
#include <iterator>
#include <span>
#include <stdexcept>

#include <sys/epoll.h>

namespace redlock::bench {
namespace {

using support::checked;

// One line of reply for a whole batch, so that replies can be counted instead of parsed.
constexpr std::string_view release_script = R"(
local values, wanted = redis.call('MGET', unpack(KEYS)), ARGV
for i = 1, #values do
  if values[i] ~= wanted[i] then return -1 end
end
return redis.call('DEL', unpack(KEYS)))";

/// All callers as one state machine: one write per node per turn, one script call for the turn's
/// releases, and every command decided at its quorum.
class floor_client {
public:
    explicit floor_client(const std::vector<std::uint16_t>& ports)
        : sockets_(ports.size()), replies_(ports.size()) {
        for (std::size_t node = 0; node != ports.size(); ++node) {
            script_ = support::redis_command(ports[node],
                                             {"SCRIPT", "LOAD", std::string{release_script}});
            sockets_[node].connect(ports[node]);
            ::epoll_event wanted{EPOLLIN | EPOLLET, {.u64 = node}};
            checked(::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, sockets_[node].get(), &wanted),
                    "epoll");
        }
    }

    void run(std::size_t callers, measurement& timing) {
        timing_ = &timing;
        for (std::size_t caller = 0; caller != callers; ++caller)
            acquire(caller);
        while (!commands_.empty()) {
            send();
            receive();
            advance();
        }
    }

private:
    /// A SET if it has a name, and otherwise a release for those callers.
    struct command {
        std::string name{};
        clock::time_point asked{};
        std::vector<std::size_t> releases{};
        std::size_t caller = 0;
    };

    static void write_name(std::string& out, std::string_view name) {
        fmt::format_to(std::back_inserter(out), FMT_COMPILE("${}\r\n{}\r\n"), name.size(), name);
    }

    /// As long as redsync's random value.
    static void write_value(std::string& out, std::string_view name) {
        constexpr std::size_t size = 24;
        name = name.substr(name.size() - std::min(name.size(), size));
        out.append("$24\r\n").append(name).append(size - name.size(), '.').append("\r\n");
    }

    void acquire(std::size_t caller) {
        const auto due = timing_->next_cycle(caller);
        if (!due)
            return;
        const std::string& name =
            commands_.emplace_back(command{timing_->next_name(), *due, {}, caller}).name;
        output_ += "*6\r\n$3\r\nSET\r\n";
        write_name(output_, name);
        write_value(output_, name);
        output_ += "$2\r\nNX\r\n$2\r\nPX\r\n$5\r\n10000\r\n";
    }

    void release(std::span<const std::string> names) {
        commands_.push_back({.releases = std::exchange(holders_, {})});
        fmt::format_to(std::back_inserter(output_), FMT_COMPILE("*{}\r\n$7\r\nEVALSHA\r\n"),
                       3 + (2 * names.size()));
        write_name(output_, script_);
        write_name(output_, std::to_string(names.size()));
        for (const std::string& name : names)
            write_name(output_, name);
        for (const std::string& name : names)
            write_value(output_, name);
    }

    void send() {
        if (output_.empty())
            return;
        for (const support::loopback_socket& socket : sockets_)
            checked(::send(socket.get(), output_.data(), output_.size(), MSG_NOSIGNAL), "send");
        output_.clear();
    }

    void receive() {
        std::array<::epoll_event, 16> events{};
        const int ready = ::epoll_wait(epoll_.get(), events.data(), events.size(), -1);
        for (const ::epoll_event& event :
             std::span{events}.first(static_cast<std::size_t>(std::max(ready, 0)))) {
            const std::size_t node = event.data.u64;
            const ::ssize_t size =
                ::recv(sockets_[node].get(), input_.data(), input_.size(), MSG_DONTWAIT);
            if (size < 0 && errno == EAGAIN)
                continue;
            const std::string_view bytes{input_.data(),
                                         static_cast<std::size_t>(checked(size, "recv"))};
            // Both a nil and an error have a minus sign, and no success has.
            if (bytes.empty() || bytes.find('-') != std::string_view::npos)
                throw std::runtime_error{"floor: a node refused a command"};
            replies_[node] += static_cast<std::size_t>(std::ranges::count(bytes, '\n'));
        }
    }

    void advance() {
        ranked_ = replies_;
        const auto at_quorum = ranked_.begin() + std::ssize(ranked_) / 2;
        std::ranges::nth_element(ranked_, at_quorum, std::greater{});
        const clock::time_point now = clock::now();
        for (; decided_ != *at_quorum; ++decided_, commands_.pop_front()) {
            command& done = commands_.front();
            if (done.releases.empty()) {
                timing_->acquired(done.caller, done.asked, now);
                holders_.push_back(done.caller);
                granted_.push_back(std::move(done.name));
            }
            for (const std::size_t caller : done.releases)
                acquire(caller);
        }
        if (!granted_.empty())
            release(granted_);
        granted_.clear();
    }

    measurement* timing_ = nullptr;
    support::descriptor epoll_{::epoll_create1(EPOLL_CLOEXEC)};
    std::vector<support::loopback_socket> sockets_;
    std::vector<std::size_t> replies_;
    std::vector<std::size_t> ranked_;
    std::size_t decided_ = 0;
    std::string script_;
    std::deque<command> commands_;
    std::vector<std::string> granted_;
    std::vector<std::size_t> holders_;
    std::string output_;
    std::vector<char> input_ = std::vector<char>(std::size_t{1} << 20U);
};

} // namespace

round_result run_floor(const testbed& bed, const workload& load) {
    floor_client floor{bed.ports};
    measurement timing{load};
    floor.run(load.callers, timing);
    return timing.finish();
}

} // namespace redlock::bench
