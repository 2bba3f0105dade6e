#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace redlock::support {

/// A TCP proxy in front of one loopback server, on a thread of its own. Each setting is in force
/// when its call returns.
class fault_proxy {
public:
    enum class flow : std::uint8_t {
        pass,
        hold,    ///< Kept until the flow passes again, even if the sender has closed by then.
        swallow, ///< Lost, and so is all that follows on that connection, which stays open.
    };

    explicit fault_proxy(std::uint16_t server_port);
    fault_proxy(const fault_proxy&) = delete;
    fault_proxy& operator=(const fault_proxy&) = delete;
    ~fault_proxy();

    [[nodiscard]] std::uint16_t port() const noexcept;
    [[nodiscard]] std::string address() const;

    /// New connections go to another server.
    void retarget(std::uint16_t server_port);

    void requests(flow mode);
    void replies(flow mode);
    void traffic(flow mode); ///< Both directions.
    void delay_requests(std::chrono::microseconds delay);
    void delay_replies(std::chrono::microseconds delay);

    /// Replaces a text in every request with another of the same length.
    void rewrite_requests(std::string text, std::string replacement);

    /// Closes the client's side of every connection. Held requests stay held until `deliver_cut`.
    void cut();
    void deliver_cut();

    /// Aborts every connection, and drops what was under way.
    void reset();

    /// Sends bytes to every client, as if the server had.
    void inject_reply(const std::string& bytes);

    [[nodiscard]] std::size_t connections_accepted() const;

    /// Whether a held request contains `text`.
    [[nodiscard]] bool holds(const std::string& text) const;

private:
    class relay;
    std::unique_ptr<relay> relay_;
};

} // namespace redlock::support
