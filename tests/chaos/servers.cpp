#include "chaos/servers.hpp"

#include "support/clock_shim.hpp"
#include "support/fault_proxy.hpp"
#include "support/process.hpp"

#include <spdlog/fmt/fmt.h>
#include <spdlog/fmt/ranges.h>

#include <stdexcept>

namespace redlock::chaos {
namespace {

using support::words;

class process_server final : public server {
public:
    [[nodiscard]] std::uint16_t port() const override { return network_.port(); }

    [[nodiscard]] words replica_command() const override {
        return {"REPLICAOF", "127.0.0.1", std::to_string(redis_.port())};
    }

    void kill() override { redis_.kill(); }

    void start() override { redis_.start(); }
    void discard_snapshot() override { redis_.discard_snapshot(); }

    void pause() override { redis_.freeze(); }
    void resume() override { redis_.thaw(); }
    void step_clock() override { redis_.step_clock(); }
    void disconnect() override { network_.traffic(support::fault_proxy::flow::swallow); }
    void reconnect() override { network_.traffic(support::fault_proxy::flow::pass); }

private:
    support::redis_server redis_{{}, support::redis_server::clock::steppable};
    support::fault_proxy network_{redis_.port()};
};

/// Returns the first line that it prints.
std::string docker(words arguments) {
    arguments.insert(arguments.begin(), "docker");
    support::process client{arguments, support::process::output::captured};
    std::string first_line = client.read_line().value_or("");
    if (client.wait() != 0)
        throw std::runtime_error{fmt::format("this failed: {}", fmt::join(arguments, " "))};
    return first_line;
}

class container_server final : public server {
public:
    container_server(const std::string& project, std::size_t number)
        : service_{fmt::format("node{}", number)},
          network_{project + "_default"},
          id_{docker({"ps", "-q", "--filter", "label=com.docker.compose.project=" + project,
                      "--filter", "label=com.docker.compose.service=" + service_})} {
        if (id_.empty())
            throw std::runtime_error{fmt::format("{} of {} is not running", service_, project)};
        const std::string published = docker({"port", id_, "6379/tcp"});
        port_ = static_cast<std::uint16_t>(std::stoi(published.substr(published.rfind(':') + 1)));
        support::await_redis(port_);
    }

    [[nodiscard]] std::uint16_t port() const override { return port_; }
    [[nodiscard]] words replica_command() const override { return {"REPLICAOF", service_, "6379"}; }

    void kill() override { docker({"kill", id_}); }

    void start() override {
        docker({"start", id_});
        support::await_redis(port_);
    }

    void discard_snapshot() override { docker({"exec", id_, "rm", "-f", "dump.rdb"}); }

    void pause() override { docker({"pause", id_}); }
    void resume() override { docker({"unpause", id_}); }

    void step_clock() override {
        support::await_clock_step(port_, [&] {
            docker({"exec", id_, "kill", "-s", std::to_string(support::step_forward_signal), "1"});
        });
    }

    void disconnect() override { docker({"network", "disconnect", network_, id_}); }

    void reconnect() override {
        docker({"network", "connect", "--alias", service_, network_, id_});
        support::await_redis(port_);
    }

private:
    std::string service_;
    std::string network_;
    std::string id_;
    std::uint16_t port_ = 0;
};

} // namespace

std::string server::command(const words& arguments) const {
    std::string reply = support::redis_command(port(), arguments);
    if (reply == support::no_answer || reply.starts_with("(error)"))
        throw std::runtime_error{fmt::format("{}: {}", fmt::join(arguments, " "), reply)};
    return reply;
}

std::unique_ptr<server> local_server() {
    return std::make_unique<process_server>();
}

std::unique_ptr<server> compose_server(const std::string& project, std::size_t number) {
    return std::make_unique<container_server>(project, number);
}

} // namespace redlock::chaos
