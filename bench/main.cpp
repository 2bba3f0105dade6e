#include "output.hpp"
#include "scenarios.hpp"

#include "cli/duration_option.hpp"

#include <CLI/CLI.hpp>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <map>

namespace redlock::bench {
namespace {

constexpr const char* examples = R"(Examples:
  redlock-bench --nodes 10.0.0.1,10.0.0.2,10.0.0.3
  redlock-bench --nodes 10.0.0.1,10.0.0.2,10.0.0.3 --scenario load --rate 5000 --duration 30s --svg plots
  redlock-bench --scenario contended --clients 64 --hold 0)";

/// What is unset stays as the scenario has it.
struct choices {
    std::vector<std::string> scenarios;
    std::vector<std::string> subjects;
    std::optional<std::string> nodes;
    client_options client{.key_prefix = "redlock-bench:"};
    bool json = false;
    std::optional<std::filesystem::path> plots;
    std::filesystem::path redsync;

    std::optional<std::size_t> clients;
    std::optional<std::size_t> callers;
    std::optional<std::size_t> names;
    std::optional<std::size_t> name_size;
    std::size_t node_count = 5;
    bench::transport transport = transport::tcp;
    std::optional<interval> hold;
    std::optional<interval> rest;
    std::optional<interval> linger;
    std::optional<interval> duration;
    std::optional<interval> round_trip;
    double rate = 0;
    bench::shape shape = shape::plain;
};

void add_options(CLI::App& app, choices& given) {
    std::vector<std::string> names{"all"};
    for (const scenario& each : scenarios())
        names.push_back(each.name);
    const std::map<std::string, shape> shapes{{"plain", shape::plain},
                                              {"shared", shape::shared},
                                              {"slots", shape::slots},
                                              {"names", shape::names},
                                              {"refused", shape::refused}};
    const auto up_to = [](std::size_t most) { return CLI::Range(std::size_t{1}, most); };

    app.add_option("--scenario", given.scenarios, "Which to run [solo,load,contended]")
        ->delimiter(',')
        ->transform(CLI::IsMember{names, CLI::ignore_case});
    app.add_option("--subject", given.subjects, "Which to measure [the scenario's]")
        ->delimiter(',')
        ->transform(CLI::IsMember{subject_names(), CLI::ignore_case});
    app.add_flag("--json", given.json, "Print one JSON object for each scenario and subject");
    app.add_option("--svg", given.plots, "Write a latency plot of each scenario to this folder")
        ->type_name("FOLDER");
    app.add_option("--redsync", given.redsync, "The Go driver, to compare with redsync")
        ->check(CLI::ExistingFile);

    app.option_defaults()->group("Your nodes");
    CLI::Option* nodes =
        app.add_option("--nodes", given.nodes, "Use these instead of throwaway local servers")
            ->type_name("LIST");
    app.add_option("--prefix", given.client.key_prefix,
                   "Every key starts with this [redlock-bench:]")
        ->needs(nodes);
    app.add_flag_callback(
        "--no-restart-guard", [&] { given.client.restart_guard = false; },
        "Do not wait for new servers");

    app.add_option("--tls-ca", given.client.tls.ca_file, "For rediss:// nodes")->needs(nodes);
    app.add_option("--tls-cert", given.client.tls.certificate_file, "A client certificate")
        ->needs(nodes);
    app.add_option("--tls-key", given.client.tls.key_file, "Its key")->needs(nodes);

    app.option_defaults()->group("Workload");
    app.add_option("--clients", given.clients, "Each has its own connections")->check(up_to(256));
    app.add_option("--callers", given.callers, "On each client; for renewal, the leases")
        ->check(up_to(500'000));
    app.add_option("--rate", given.rate,
                   "Start this many cycles a second, and measure from when each was due")
        ->check(CLI::Range(0.1, 1e7));
    cli::add_duration(app, "--duration", given.duration,
                      "One round of this length, instead of many short ones");
    cli::add_duration(app, "--hold", given.hold, "How long each lock is held");
    cli::add_duration(app, "--rest", given.rest, "Between a caller's cycles");
    cli::add_duration(app, "--linger", given.linger,
                      "How long a released lock stays with its client");
    app.add_option("--names", given.names, "Draw each name at random from this many")
        ->check(up_to(1'000'000));
    app.add_option("--name-size", given.name_size, "In bytes")->check(up_to(8000));
    app.add_option("--shape", given.shape, "plain, shared, slots, names or refused")
        ->transform(CLI::CheckedTransformer{shapes, CLI::ignore_case}.description(""));

    app.option_defaults()->group("Local servers");
    app.add_option("--node-count", given.node_count, "[5]")
        ->check(up_to(max_nodes))
        ->excludes(nodes);
    cli::add_duration(app, "--round-trip", given.round_trip, "Added by a proxy")->excludes(nodes);

    const std::map<std::string, transport> transports{
        {"tcp", transport::tcp}, {"tls", transport::tls}, {"unix", transport::unix_socket}};
    app.add_option("--transport", given.transport, "tcp, tls or unix")
        ->transform(CLI::CheckedTransformer{transports, CLI::ignore_case}.description(""))
        ->excludes(nodes);
    app.footer(examples);
}

scenario adjusted(scenario chosen, const choices& given) {
    if (given.nodes && !chosen.suits_any_nodes)
        throw std::invalid_argument{
            chosen.name + " needs local servers; with --nodes, choose from "
                          "solo, load, load-64, contended, hot, many-names, sticky and renewal"};
    workload& load = chosen.load;
    load.clients = given.clients.value_or(load.clients);
    load.callers = given.callers.value_or(load.callers);
    load.name_size = given.name_size.value_or(load.name_size);
    load.hold = given.hold.value_or(load.hold);
    load.rest = given.rest.value_or(load.rest);
    load.linger = given.linger.value_or(load.linger);
    load.length = given.duration.value_or(load.length);
    load.rate = given.rate;
    load.shape = given.shape;
    load.names = load.shape != shape::plain && load.shape != shape::names
                     ? 1
                     : given.names.value_or(load.names);
    if (load.length < std::chrono::milliseconds{1} ||
        std::max({load.length, load.hold, load.rest}) > std::chrono::days{1})
        throw std::invalid_argument{"--duration must be at least 1ms, and no duration above 1d"};
    chosen.rounds = given.duration ? 1 : chosen.rounds;
    chosen.between.transport = given.transport;
    chosen.between.round_trip = given.round_trip.value_or(chosen.between.round_trip);
    if (given.transport != transport::tcp && chosen.between.round_trip != interval{})
        throw std::invalid_argument{"the delay proxy is for plain TCP; add --round-trip 0"};
    if (chosen.between.is_cluster && (given.transport != transport::tcp || given.round_trip))
        throw std::invalid_argument{"the cluster is on plain TCP, with no delay"};
    if (!given.subjects.empty())
        chosen.subjects = given.subjects;
    return chosen;
}

std::vector<scenario> plan(const choices& given) {
    const std::vector<std::string> wanted =
        given.scenarios.empty() ? std::vector<std::string>{"solo", "load", "contended"}
                                : given.scenarios;
    std::vector<scenario> planned;
    for (const scenario& each : scenarios()) {
        const bool in_all =
            std::ranges::count(wanted, "all") != 0 && (each.suits_any_nodes || !given.nodes);
        if (in_all || std::ranges::count(wanted, each.name) != 0)
            planned.push_back(adjusted(each, given));
    }
    return planned;
}

void perform_failovers(const scenario& chosen, const choices& given) {
    using enum support::deployment::kind;
    for (const auto& [subject, kind] :
         {std::pair{"on-sentinel", sentinel}, {"on-cluster", cluster}}) {
        if (std::ranges::count(chosen.subjects, subject) == 0)
            continue;
        const interval pause = run_failover(testbed{kind, given.client.restart_guard});
        std::cout << (given.json ? as_json(subject, pause) : as_text(subject, pause)) << std::flush;
    }
}

void perform(const scenario& chosen, const testbed& bed, const choices& given) {
    if (chosen.name == "failover")
        return perform_failovers(chosen, given);
    const auto print = [&](const auto& result) {
        std::cout << (given.json ? as_json(chosen.name, result) : as_text(chosen.name, result))
                  << std::flush;
    };
    if (chosen.name.starts_with("growth"))
        return run_growth(bed, print);
    if (chosen.name == "overload")
        return run_overload(print);
    if (chosen.name == "renewal") {
        for (const std::string& subject : chosen.subjects) {
            if (subject != "redlock" && subject != "redlock-blocking")
                continue;
            fmt::print(stderr, "renewal: {} holds its leases for {:g} s\n", subject,
                       chosen.load.length.count());
            const renewal_figures result =
                run_renewal(bed, chosen.load, subject == "redlock-blocking");
            std::cout << (given.json ? as_json(subject, result) : as_text(subject, result))
                      << std::flush;
        }
        return;
    }
    const std::vector<subject_figures> results = measure(chosen, bed, given.redsync);
    std::cout << (given.json ? as_json(chosen.name, results) : as_table(chosen.name, results))
              << std::flush;
    if (given.plots && !(std::ofstream{*given.plots / (chosen.name + ".svg")}
                         << as_svg(chosen.name, results) << std::flush))
        throw std::runtime_error{"cannot write to " + given.plots->string()};
}

int run(int argc, char** argv) {
    choices given;
    CLI::App app{"Measures how long it takes to acquire a lock."};
    add_options(app, given);
    try {
        app.parse(argc, argv);
    } catch (const CLI::ExtrasError&) { // Its text would show a stray address's password.
        throw std::invalid_argument{
            "an argument is unknown; separate nodes with commas, and see --help"};
    } catch (const CLI::ParseError& stop) {
        return app.exit(stop);
    }

    const std::vector<scenario> planned = plan(given);
    if (given.plots)
        std::filesystem::create_directories(*given.plots);
    if (given.nodes) {
        given.client.nodes = parse_nodes(*given.nodes);
        for (const scenario& each : planned)
            perform(each, testbed{given.client}, given);
        return 0;
    }

    spdlog::set_level(spdlog::level::err); // New nodes are bound to be logged as recovering.
    if (given.redsync.empty())
        fmt::print(stderr, "No --redsync driver: skipping redsync and redsync-tuned.\n");
    const local_servers servers{given.node_count};
    fmt::print(stderr, "Started {} nodes.{}\n", given.node_count,
               given.client.restart_guard ? " The restart guard lets them vote in 11 s." : "");
    for (const scenario& each : planned) {
        testbed bed = each.between.is_cluster ? testbed{support::deployment::kind::cluster, true}
                                              : testbed{servers, each.between};
        bed.options.restart_guard = given.client.restart_guard;
        perform(each, bed, given);
    }
    return 0;
}

} // namespace
} // namespace redlock::bench

int main(int argc, char** argv) try {
    return redlock::bench::run(argc, argv);
} catch (const std::exception& failure) {
    std::cerr << "redlock-bench: " << failure.what() << '\n';
    return 1;
}
