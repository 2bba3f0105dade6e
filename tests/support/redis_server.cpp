#include "support/redis_server.hpp"

#include "support/clock_shim.hpp"
#include "support/wait_until.hpp"

#include <hiredis/hiredis.h>
#include <spdlog/fmt/fmt.h>

#include <sys/socket.h>

#include <algorithm>
#include <memory>
#include <span>
#include <stdexcept>

namespace redlock::support {
namespace {

std::string as_text(const redisReply& reply) { // NOLINT(misc-no-recursion)
    if (reply.type == REDIS_REPLY_NIL)
        return "(nil)";
    if (reply.type == REDIS_REPLY_INTEGER)
        return std::to_string(reply.integer);
    if (reply.type != REDIS_REPLY_ARRAY)
        return (reply.type == REDIS_REPLY_ERROR ? "(error) " : "") +
               std::string{reply.str, reply.len};
    std::string text;
    for (const redisReply* element : std::span{reply.element, reply.elements})
        text += as_text(*element) + '\n';
    return text;
}

std::string run(redisContext& connection, const words& command) {
    std::vector<const char*> arguments;
    std::vector<std::size_t> sizes;
    for (const std::string& word : command) {
        arguments.push_back(word.data());
        sizes.push_back(word.size());
    }
    const std::unique_ptr<void, decltype(&freeReplyObject)> reply{
        redisCommandArgv(&connection, static_cast<int>(command.size()), arguments.data(),
                         sizes.data()),
        freeReplyObject};
    return reply ? as_text(*static_cast<redisReply*>(reply.get())) : std::string{no_answer};
}

} // namespace

std::string redis_command(std::uint16_t port, const words& command,
                          const std::vector<words>& prelude) {
    const ::timeval limit{10, 0};
    const std::unique_ptr<redisContext, decltype(&redisFree)> connection{
        redisConnectWithTimeout("127.0.0.1", port, limit), redisFree};
    if (!connection || connection->err != 0 || redisSetTimeout(connection.get(), limit) != REDIS_OK)
        return std::string{no_answer};
    // Tests poll with this, and would use up the ports if each connection stayed in TIME_WAIT.
    const ::linger reset_on_close{1, 0};
    ::setsockopt(connection->fd, SOL_SOCKET, SO_LINGER, &reset_on_close, sizeof reset_on_close);
    for (const words& first : prelude)
        run(*connection, first);
    return run(*connection, command);
}

void await_redis(std::uint16_t port) {
    const auto answers = [&] {
        const std::string reply = redis_command(port, {"PING"});
        return reply != no_answer && !reply.starts_with("(error) LOADING");
    };
    if (!wait_until(answers))
        throw std::runtime_error{fmt::format("no Redis server answers on port {}", port)};
}

void await_clock_step(std::uint16_t port, const std::function<void()>& signal) {
    const auto time = [&] {
        return std::chrono::seconds{std::stoll(redis_command(port, {"TIME"}))};
    };
    const std::chrono::seconds before = time();
    signal();
    if (!wait_until([&] { return time() >= before + clock_step; }))
        throw std::runtime_error{"a server's clock did not step"};
}

redis_server::redis_server(words arguments, clock kind, words launcher)
    : arguments_{std::move(arguments)},
      launcher_{kind == clock::steppable ? words{"env", "LD_PRELOAD=" REDLOCK_CLOCK_SHIM}
                                         : std::move(launcher)},
      snapshot_{std::filesystem::temp_directory_path() /
                fmt::format("redlock-{}-{}.rdb", ::getpid(), port_)} {
    start();
}

redis_server::~redis_server() {
    kill();
    discard_snapshot();
}

std::string redis_server::address() const {
    return fmt::format("127.0.0.1:{}", port_);
}

void redis_server::start() {
    words line = launcher_;
    line.emplace_back("redis-server");
    line.insert(line.end(), arguments_.begin(), arguments_.end());
    if (std::ranges::count(line, "--bind") == 0)
        line.insert(line.end(), {"--bind", "127.0.0.1"});
    line.insert(line.end(), {"--port", std::to_string(port_), "--logfile", "/dev/null"});
    if (std::ranges::count(line, "--dir") == 0)
        line.insert(line.end(), {"--dir", snapshot_.parent_path()});
    if (std::ranges::count(line, "--sentinel") == 0)
        line.insert(line.end(), {"--save", "", "--dbfilename", snapshot_.filename()});
    process_ = std::make_unique<process>(line);
    await_redis(port_);
}

void redis_server::discard_snapshot() const noexcept {
    std::error_code ignored;
    std::filesystem::remove(snapshot_, ignored);
}

void redis_server::step_clock() const {
    await_clock_step(port_, [&] { process_->signal(step_forward_signal); });
}

void redis_server::restart() {
    kill();
    start();
}

std::string redis_server::info(std::string_view field) const {
    const std::string all = command({"INFO", "all"});
    const std::string label = fmt::format("\n{}:", field);
    const std::size_t start = all.find(label);
    if (start == std::string::npos)
        return {};
    return all.substr(start + label.size(), all.find('\r', start) - start - label.size());
}

redis_servers::redis_servers(std::size_t nodes, const words& arguments, redis_server::clock kind) {
    while (size() != nodes)
        emplace_back(arguments, kind);
}

words redis_servers::addresses() const {
    words all;
    for (const redis_server& node : *this)
        all.push_back(node.address());
    return all;
}

} // namespace redlock::support
