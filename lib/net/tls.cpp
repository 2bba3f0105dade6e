#include "net/tls.hpp"

#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>
#include <filesystem>

namespace redlock::net {

namespace asio = boost::asio;
namespace ssl = asio::ssl;

namespace {

/// A stream over two buffers, which never blocks.
struct memory_stream {
    using executor_type = asio::any_io_executor;
    using lowest_layer_type = memory_stream;

    explicit memory_stream(executor_type given) : executor{std::move(given)} {}

    [[nodiscard]] executor_type get_executor() const { return executor; }
    memory_stream& lowest_layer() { return *this; }

    std::size_t read_some(const auto& into, error_code& error) {
        const std::size_t size = asio::buffer_copy(into, asio::buffer(input));
        input.remove_prefix(size);
        error = size == 0 ? asio::error::would_block : error_code{};
        return size;
    }

    std::size_t write_some(asio::const_buffer bytes, error_code& error) {
        output.append(static_cast<const char*>(bytes.data()), bytes.size());
        error = {};
        return bytes.size();
    }

    executor_type executor;
    std::string_view input;
    std::string output;
};

void load(std::string_view option, const std::string& file, const auto& into_context) {
    error_code error;
    if (!file.empty())
        into_context(file, error);
    if (error)
        refuse_option(fmt::format("cannot use {:?} as {}: {}", file, option, error.message()));
}

/// Throws `redlock::error`.
ssl::context read_files(const tls_options& options) {
    ssl::context settings{ssl::context::tls_client};
    ::SSL_CTX_set_min_proto_version(settings.native_handle(), TLS1_2_VERSION);
    settings.set_verify_mode(ssl::verify_peer);
    // Without this callback, OpenSSL would prompt for the password of an encrypted key.
    ::SSL_CTX_set_default_passwd_cb(settings.native_handle(),
                                    [](char*, int, int, void*) { return 0; });
    if (options.ca_file.empty())
        settings.set_default_verify_paths();
    load("the TLS authority", options.ca_file, [&](const std::string& file, error_code& error) {
        settings.load_verify_file(file, error);
    });
    load("the TLS certificate", options.certificate_file,
         [&](const std::string& file, error_code& error) {
             settings.use_certificate_chain_file(file, error);
         });
    load("the TLS key, which must be unencrypted and the certificate's",
         options.key_file.empty() ? options.certificate_file : options.key_file,
         [&](const std::string& file, error_code& error) {
             settings.use_private_key_file(file, ssl::context::pem, error);
         });
    if (!options.certificate_file.empty() &&
        ::SSL_CTX_check_private_key(settings.native_handle()) != 1)
        refuse_option("the TLS key is not that of the certificate");
    return settings;
}

} // namespace

class tls_context {
public:
    explicit tls_context(tls_options given) : options_{std::move(given)} {}

    [[nodiscard]] const std::string& server_name() const noexcept { return options_.server_name; }

    /// Reads the files again if they have changed. While they are unusable, as in the middle of a
    /// renewal, it keeps what it had.
    ssl::context& settings() {
        if (const stamps latest = changed_at(); latest != read_at_) {
            try {
                ssl::context fresh = read_files(options_);
                std::swap(settings_, fresh);
                read_at_ = latest;
            } catch (const error&) { // NOLINT(bugprone-empty-catch): the next connection tries.
            }
        }
        return settings_;
    }

private:
    using stamps = std::array<std::filesystem::file_time_type, 3>;

    [[nodiscard]] stamps changed_at() const {
        std::error_code missing;
        return {std::filesystem::last_write_time(options_.ca_file, missing),
                std::filesystem::last_write_time(options_.certificate_file, missing),
                std::filesystem::last_write_time(options_.key_file, missing)};
    }

    tls_options options_;
    stamps read_at_ = changed_at();
    ssl::context settings_ = read_files(options_);
};

std::shared_ptr<tls_context> make_tls_context(const tls_options& options,
                                              const std::vector<core::node_address>& nodes) {
    if (std::ranges::none_of(nodes, &core::node_address::tls)) {
        if (!(options.ca_file + options.certificate_file + options.key_file + options.server_name)
                 .empty())
            refuse_option(
                "there are TLS options, but no node uses TLS; start the addresses with rediss://");
        return nullptr;
    }
    if (options.certificate_file.empty() && !options.key_file.empty())
        refuse_option("there is a TLS key, but no certificate");

    return std::make_shared<tls_context>(options);
}

struct tls_session::state {
    state(const asio::any_io_executor& executor, ssl::context& settings)
        : stream{executor, settings} {}

    void check(error_code error) {
        if (!error || error == asio::error::would_block || error == asio::error::eof)
            return;
        const long verdict = ::SSL_get_verify_result(stream.native_handle());
        throw tls_error{
            verdict != X509_V_OK
                ? fmt::format(
                      "its certificate is not trusted: {}; check the host name and the CA file",
                      ::X509_verify_cert_error_string(verdict))
                : "TLS failed: " + error.message()};
    }

    ssl::stream<memory_stream> stream;
    bool established = false;
    std::string plain;
    std::array<char, std::size_t{16} * 1024> record{};
};

tls_session::tls_session(const asio::any_io_executor& executor, tls_context& context,
                         const std::string& host)
    : state_{std::make_unique<state>(executor, context.settings())} {
    std::string name = context.server_name().empty() ? host : context.server_name();
    if (name.ends_with('.')) // DNS allows a final dot, but certificates and SNI do not have it.
        name.pop_back();
    ::SSL* session = state_->stream.native_handle();
    if (::X509_VERIFY_PARAM_set1_ip_asc(::SSL_get0_param(session), name.c_str()) == 1)
        return; // SNI is not for addresses.
    if (::SSL_set1_host(session, name.c_str()) != 1 ||
        ::SSL_ctrl(session, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name.data()) !=
            1)
        throw tls_error{"TLS cannot use the server's name"};
}

tls_session::~tls_session() = default;

bool tls_session::established() const noexcept {
    return state_->established;
}

std::string& tls_session::output() noexcept {
    return state_->stream.next_layer().output;
}

std::string_view tls_session::decrypt(std::string_view received) {
    auto& [stream, established, plain, record] = *state_;
    stream.next_layer().input = received;
    plain.clear();
    error_code error;
    if (!established) {
        stream.handshake(ssl::stream_base::client, error);
        established = !error;
    }
    while (!error)
        plain.append(record.data(), stream.read_some(asio::buffer(record), error));
    state_->check(error);
    return plain;
}

void tls_session::encrypt(std::string_view plain) {
    error_code error;
    asio::write(state_->stream, asio::buffer(plain), error);
    if (error)
        throw tls_error{"TLS failed: " + error.message()};
}

} // namespace redlock::net
