#include "cli/password_file.hpp"

#include "cli/arguments.hpp"

#include <boost/algorithm/string/trim.hpp>

#include <cerrno>
#include <fstream>
#include <system_error>

namespace redlock::cli {
namespace {

/// No message names the file, in case the password was given in its place.
credentials read_password(const std::filesystem::path& file) {
    constexpr std::size_t longest = 65'536;
    std::ifstream in{file, std::ios::binary};
    std::string text(longest + 1, '\0');
    in.read(text.data(), std::ssize(text));
    if (!in.is_open() || in.bad())
        throw usage_error{"cannot read the --password-file: " +
                          std::generic_category().message(errno)};
    text.resize(static_cast<std::size_t>(in.gcount()));
    if (text.size() > longest)
        throw usage_error{
            "the --password-file has over 65,536 bytes; it must hold only the password"};

    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    if (text.starts_with(byte_order_mark))
        text.erase(0, byte_order_mark.size());
    boost::trim(text);
    if (text.empty())
        throw usage_error{"the --password-file is empty"};
    if (text.find_first_of(std::string_view{"\r\n\0", 3}) != std::string::npos)
        throw usage_error{"the --password-file must hold the password as one line of UTF-8"};
    return {.password = text};
}

} // namespace

decltype(client_options::credentials) credentials_from(const std::filesystem::path& file) {
    const credentials first = read_password(file);
    if (std::filesystem::is_regular_file(file))
        return [file](std::string_view) { return read_password(file); };
    return [first](std::string_view) { return credentials{first}; };
}

} // namespace redlock::cli
