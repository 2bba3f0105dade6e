-- Joins each lock's queue, or stays in it, and takes the lock if it is the caller's turn.
-- KEYS: the flag, then the locks. ARGV: how long an entry lasts; then for each lock the value, the
-- ttl, the ticket, and the rest of the terms: "GRANTED-TTL REQUEST CHANNEL".
-- Returns a sighting of each lock.
--#include holders.lua
--#include queue.lua
--#include sighting.lua
local found, patience = {}, ARGV[1]
for i = 1, #KEYS - 1 do
  local key = KEYS[i + 1]
  local value, ttl, ticket, rest = unpack(ARGV, 4 * i - 2, 4 * i + 1)
  local queue, terms = queue_of(key)
  if not (keep(key, value, ttl) or (redis.call('EXISTS', queue) == 0 and take(key, value, ttl))) then
    redis.call('ZADD', queue, ticket, value)
    redis.call('HSET', terms, value, string.format('%d %d ', now(), now() + patience) .. rest)
    redis.call('PEXPIRE', queue, patience)
    redis.call('PEXPIRE', terms, patience)
    redis.call('SET', KEYS[1], 1, 'PX', patience)
    hand_on(key, value)
    keep(key, value, ttl)
  end
  add_sighting(found, key, value)
end
return found
