#include "support/certificates.hpp"

#include <spdlog/fmt/fmt.h>

#include <cstdlib>
#include <stdexcept>

namespace redlock::support {
namespace {

words joined(words first, const words& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

void issue(const words& details) {
    const words quiet_request{"sh",
                              "-c",
                              "exec openssl \"$@\" 2>/dev/null",
                              "sh",
                              "req",
                              "-x509",
                              "-nodes",
                              "-newkey",
                              "ec",
                              "-pkeyopt",
                              "ec_paramgen_curve:P-256"};
    if (process{joined(quiet_request, details)}.wait() != 0)
        throw std::runtime_error{"openssl could not make a certificate"};
}

} // namespace

scratch_folder::scratch_folder() {
    std::string name = std::filesystem::temp_directory_path() / "redlock-XXXXXX";
    checked(::mkdtemp(name.data()) != nullptr ? 0 : -1, "mkdtemp");
    path_ = name;
}

scratch_folder::~scratch_folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

certificates::certificates() {
    issue({"-subj", "/CN=Test authority", "-keyout", folder / "ca.key", "-out", authority});
    issue({"-subj", "/CN=Test node", "-addext", "subjectAltName=DNS:localhost", "-addext",
           "basicConstraints=CA:FALSE", "-CA", authority, "-CAkey", folder / "ca.key", "-keyout",
           key, "-out", certificate});
}

secured_server::secured_server(const certificates& files, const words& arguments)
    : socket_{files.folder / std::to_string(tls_port_)},
      server_{
          joined(arguments, {"--unixsocket", socket_, "--tls-port", std::to_string(tls_port_),
                             "--tls-cert-file", files.certificate, "--tls-key-file", files.key,
                             "--tls-ca-cert-file", files.authority, "--tls-auth-clients", "no"})} {}

std::string secured_server::tls_address(const std::string& host) const {
    return fmt::format("rediss://{}:{}", host, tls_port_);
}

} // namespace redlock::support
