-- Adds facts to a name's journal, which is a sorted set scored by their ticks.
-- KEYS: the index, the name's key and its journal. ARGV: the ttl, how many facts to keep, and the
-- facts.
--#include holders.lua
--#include journal.lua
local key, journal, ttl, most = KEYS[2], KEYS[3], ARGV[1], ARGV[2]
for i = 3, #ARGV do
  redis.call('ZADD', journal, string.match(ARGV[i], '^%d+'), ARGV[i])
  if string.sub(ARGV[i], 1, #void) == void then
    drop(key, string.sub(ARGV[i], #void + 1))
  end
end
-- Trims whole ticks only. Facts about broken records have tick 0, and are never trimmed.
local oldest_kept = redis.call('ZRANGE', journal, -most, -most, 'WITHSCORES')[2]
if oldest_kept then
  redis.call('ZREMRANGEBYSCORE', journal, 1, oldest_kept - 1)
end
live_for(journal, ttl)
index('j' .. key, ttl)
return {1}
