#include "testing/lua_scripts.hpp"

#include <lua.hpp>

#include <map>
#include <memory>
#include <span>
#include <stdexcept>

namespace redlock::testing {
namespace {

using caller = std::function<resp::reply(const words&)>;
using resp::reply_type;

// redis.call raises from Lua, so that no error unwinds through C++. As in Redis, a script cannot
// touch a global that does not exist.
constexpr const char* prelude = R"(
local run = ...
redis = {pcall = run, REPL_NONE = 0}
function redis.set_repl() run('STOP-REPLICATING') end
function redis.call(...)
  local result = run(...)
  if type(result) == 'table' and result.err then error(result) end
  if (...) == 'SCAN' then return {table.remove(result, 1), result} end
  return result
end
KEYS, ARGV = {}, {}
local function refuse(_, name) error('undefined global ' .. name) end
setmetatable(_G, {__index = refuse, __newindex = refuse}))";

std::string to_string(lua_State* lua, int index) {
    std::size_t size = 0;
    const char* text = lua_tolstring(lua, index, &size);
    return text != nullptr ? std::string{text, size} : std::string{};
}

void push_element(lua_State* lua, const wire::element& value) {
    if (value.type == reply_type::nil) {
        lua_pushboolean(lua, 0);
    } else if (value.type == reply_type::integer) {
        lua_pushnumber(lua, static_cast<lua_Number>(value.integer));
    } else if (value.type == reply_type::string) {
        lua_pushlstring(lua, value.text.data(), value.text.size());
    } else {
        lua_newtable(lua);
        lua_pushstring(lua, value.text.c_str());
        lua_setfield(lua, -2, value.type == reply_type::error ? "err" : "ok");
    }
}

template <class Item>
void push_list(lua_State* lua, std::span<const Item> items, auto push_item) {
    lua_createtable(lua, static_cast<int>(items.size()), 0);
    for (int place = 0; const Item& item : items) {
        push_item(lua, item);
        lua_rawseti(lua, -2, ++place);
    }
}

void set_words(lua_State* lua, const char* global, std::span<const std::string> items) {
    push_list(lua, items, [](lua_State* state, const std::string& item) {
        lua_pushlstring(state, item.data(), item.size());
    });
    lua_setfield(lua, LUA_GLOBALSINDEX, global);
}

resp::reply pop_scalar(lua_State* lua) {
    resp::reply value;
    if (lua_type(lua, -1) == LUA_TNUMBER)
        value = resp::integer(static_cast<std::int64_t>(lua_tonumber(lua, -1)));
    else if (lua_type(lua, -1) == LUA_TSTRING)
        value = resp::text(to_string(lua, -1));
    else if (lua_type(lua, -1) == LUA_TBOOLEAN && lua_toboolean(lua, -1) != 0)
        value = resp::integer(1);
    lua_settop(lua, -2);
    return value;
}

resp::reply read_result(lua_State* lua) {
    if (lua_type(lua, -1) != LUA_TTABLE)
        return pop_scalar(lua);
    lua_getfield(lua, -1, "err");
    if (resp::reply failure = pop_scalar(lua); failure.type == reply_type::string)
        return resp::error(std::move(failure.text));
    std::vector<wire::element> elements;
    for (int place = 1; lua_rawgeti(lua, -1, place), lua_type(lua, -1) != LUA_TNIL; ++place)
        elements.emplace_back(pop_scalar(lua));
    return resp::array(std::move(elements));
}

class interpreter {
public:
    interpreter() {
        luaL_openlibs(state_.get());
        luaL_loadstring(state_.get(), prelude);
        lua_pushlightuserdata(state_.get(), this);
        lua_pushcclosure(state_.get(), run_command, 1);
        lua_call(state_.get(), 1, 0);
    }

    resp::reply evaluate(const words& command, const caller& call) {
        lua_State* lua = state_.get();
        lua_settop(lua, 0);
        call_ = &call;
        const std::span<const std::string> rest = std::span{command}.subspan(3);
        const std::size_t keys = std::stoul(command[2]);
        set_words(lua, "KEYS", rest.first(keys));
        set_words(lua, "ARGV", rest.subspan(keys));
        lua_rawgeti(lua, LUA_REGISTRYINDEX, compile(command[1]));
        if (lua_pcall(lua, 0, 1, 0) != 0 && lua_type(lua, -1) == LUA_TSTRING)
            return resp::error("ERR " + to_string(lua, -1));
        return read_result(lua);
    }

private:
    static int run_command(lua_State* lua) {
        words command;
        for (int index = 1; index <= lua_gettop(lua); ++index)
            command.push_back(to_string(lua, index));
        const auto* self = static_cast<interpreter*>(lua_touserdata(lua, lua_upvalueindex(1)));
        const resp::reply result = (*self->call_)(command);
        if (result.type == reply_type::array)
            push_list(lua, std::span{result.elements}, push_element);
        else
            push_element(lua, result);
        return 1;
    }

    int compile(const std::string& script) {
        const auto [entry, is_new] = compiled_.try_emplace(script);
        if (is_new) {
            if (luaL_loadbuffer(state_.get(), script.data(), script.size(), "script") != 0)
                throw std::logic_error{to_string(state_.get(), -1)};
            entry->second = luaL_ref(state_.get(), LUA_REGISTRYINDEX);
        }
        return entry->second;
    }

    std::unique_ptr<lua_State, decltype(&lua_close)> state_{luaL_newstate(), lua_close};
    std::map<std::string, int> compiled_;
    const caller* call_ = nullptr;
};

} // namespace

resp::reply evaluate(const words& command, const caller& run) {
    thread_local interpreter shared;
    return shared.evaluate(command, run);
}

} // namespace redlock::testing
