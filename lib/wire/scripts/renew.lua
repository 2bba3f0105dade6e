-- Lets each of KEYS that its value still holds live for at least its ttl.
-- ARGV: value and ttl for each key. Returns for each key 1, or else its tombstone or 0.
--#include holders.lua
local function tombstone_at(key)
  return redis.call('TYPE', key).ok == 'string' and
         string.match(redis.call('GETRANGE', key, '0', '2047'), '^redlock/1:tombstone .*')
end

local renewed = {}
for i = 1, #KEYS do
  renewed[i] = keep(KEYS[i], ARGV[2 * i - 1], ARGV[2 * i]) and 1 or tombstone_at(KEYS[i]) or 0
end
return renewed
