#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct redisReader;

namespace redlock::wire {

/// A peer sent something that no Redis server would.
struct protocol_error : std::exception {
    enum class kind : std::uint8_t { malformed, oversized, unexpected, unasked };

    explicit protocol_error(kind given) noexcept : cause{given} {}

    kind cause;
};

enum class reply_type : std::uint8_t { nil, integer, status, error, string, array };

struct element {
    reply_type type = reply_type::nil;
    std::int64_t integer = 0;
    std::string text{};
};

/// Nested arrays are flattened, where they are allowed at all.
struct reply : element {
    std::vector<element> elements{};
};

/// Cuts a byte stream into replies with hiredis's reader, in bounded memory.
class reply_reader {
public:
    static constexpr std::size_t max_string_size = std::size_t{64} * 1024;
    static constexpr std::size_t max_array_size = 2048;

    reply_reader();

    void feed(std::string_view bytes);

    /// Only the replies to HELLO and SENTINEL have nested arrays.
    void allow_nesting(bool allowed) noexcept { reply_->may_nest = allowed; }

    /// The next whole reply, valid until the next call, or null. Throws `protocol_error`.
    const reply* next();

    /// What hiredis's callbacks write to.
    struct draft : reply {
        bool may_nest = false;
    };

private:
    struct deleter {
        void operator()(redisReader* reader) const noexcept;
    };

    // On the heap because hiredis keeps its address. Reused, so most replies allocate nothing.
    std::unique_ptr<draft> reply_;
    std::unique_ptr<redisReader, deleter> reader_;
};

} // namespace redlock::wire
