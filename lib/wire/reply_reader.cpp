#include "wire/reply_reader.hpp"

#include <hiredis/hiredis.h>

#include <new>
#include <utility>

namespace redlock::wire {
namespace {

// Each callback refuses a reply by returning null, which stops the reader with an error.

reply_reader::draft& draft_of(const redisReadTask* task) {
    return *static_cast<reply_reader::draft*>(task->privdata);
}

element* add(const redisReadTask* task, reply_type type) {
    reply& whole = draft_of(task);
    if (whole.elements.size() == reply_reader::max_array_size && task->parent != nullptr)
        return nullptr;
    if (task->parent == nullptr)
        whole.elements.clear();
    element& added = task->parent == nullptr ? whole : whole.elements.emplace_back();
    added.type = type;
    return &added;
}

void* add_text(const redisReadTask* task, std::string_view text) {
    if (text.size() > reply_reader::max_string_size)
        return nullptr;
    element* added = nullptr;
    if (task->type == REDIS_REPLY_STRING)
        added = add(task, reply_type::string);
    else if (task->type == REDIS_REPLY_STATUS)
        added = add(task, reply_type::status);
    else if (task->type == REDIS_REPLY_ERROR)
        added = add(task, reply_type::error);
    if (added != nullptr)
        added->text = text;
    return added;
}

// The members are set by name and with generic lambdas, because the table differs between hiredis
// 0.14 and 1.x.
redisReplyObjectFunctions make_callbacks() noexcept {
    redisReplyObjectFunctions table{};
    table.createString = [](const redisReadTask* task, auto* text, std::size_t size) {
        return add_text(task, {text, size});
    };
    table.createArray = [](const redisReadTask* task, auto size) -> void* {
        const bool acceptable = task->type == REDIS_REPLY_ARRAY &&
                                (task->parent == nullptr || draft_of(task).may_nest) &&
                                std::cmp_less_equal(size, reply_reader::max_array_size);
        return acceptable ? add(task, reply_type::array) : nullptr;
    };
    table.createInteger = [](const redisReadTask* task, long long value) -> void* {
        element* added = add(task, reply_type::integer);
        if (added != nullptr)
            added->integer = value;
        return added;
    };
    table.createNil = [](const redisReadTask* task) -> void* { return add(task, reply_type::nil); };
    table.freeObject = [](void*) {};
    return table;
}

redisReader* make_reader() {
    static redisReplyObjectFunctions callbacks = make_callbacks();
    redisReader* reader = redisReaderCreateWithFunctions(&callbacks);
    if (reader == nullptr)
        throw std::bad_alloc{};
    return reader;
}

} // namespace

void reply_reader::deleter::operator()(redisReader* reader) const noexcept {
    redisReaderFree(reader);
}

reply_reader::reply_reader() : reply_{std::make_unique<draft>()}, reader_{make_reader()} {
    reader_->privdata = reply_.get();
    reader_->maxbuf = 2 * max_string_size; // Or hiredis frees its buffer after each large batch.
}

void reply_reader::feed(std::string_view bytes) {
    // A failure stays in the reader, for next() to find.
    redisReaderFeed(reader_.get(), bytes.data(), bytes.size());
}

const reply* reply_reader::next() {
    void* whole = nullptr;
    if (redisReaderGetReply(reader_.get(), &whole) != REDIS_OK)
        throw protocol_error{protocol_error::kind::malformed};
    if (whole == reply_.get())
        return reply_.get();
    if (whole != nullptr)
        throw protocol_error{protocol_error::kind::malformed};
    // hiredis would buffer a string of any announced length.
    if (reader_->len - reader_->pos > 2 * max_string_size)
        throw protocol_error{protocol_error::kind::oversized};
    return nullptr;
}

} // namespace redlock::wire
