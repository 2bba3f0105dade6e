-- Raises the fence counter of each lock that the caller owns. With a ttl other than 0, the
-- caller owns a lock by acquiring it here.
-- KEYS: the hash of counters, then the locks. ARGV: value, ttl, slot and token for each lock.
-- Returns, for each lock, the counter as it was, or -1 if the caller does not own the lock.
local counters = {}
for i = 1, #KEYS - 1 do
  local key = KEYS[i + 1]
  local value, ttl, slot, token = unpack(ARGV, 4 * i - 3, 4 * i)
  local owned
  if ttl == '0' then
    owned = redis.call('MGET', key)[1] == value
  else
    owned = redis.call('SET', key, value, 'NX', 'PX', ttl)
  end
  counters[i] = -1
  if owned then
    counters[i] = tonumber(redis.call('HGET', KEYS[1], slot) or 0)
    -- The token is stored as the text it came in: Lua would print only 14 of its digits.
    if counters[i] < tonumber(token) then
      redis.call('HSET', KEYS[1], slot, token)
    end
  end
end
return counters
