-- KEYS: a name's key and its journal. ARGV: a tick, and the most facts to return.
-- Returns as text: the time, the journal's time left, the key's time left and its value if it is a
-- string. Then come the facts from that tick on, with some of those before it.
--#include holders.lua
--#include sighting.lua
local since, most = tonumber(ARGV[1]), tonumber(ARGV[2])
local count, facts = 2, nil
repeat
  count = math.min(4 * count, most)
  facts = redis.call('ZRANGE', KEYS[2], -count, -1)
until #facts < count or count == most or (tonumber(string.match(facts[1], '^%d+')) or 0) < since

local function digits(number)
  return string.format('%.0f', number)
end
return {digits(now()), digits(redis.call('PTTL', KEYS[2])), digits(redis.call('PTTL', KEYS[1])),
        start_of(KEYS[1]) or '', unpack(facts)}
