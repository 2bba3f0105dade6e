-- Gives each of KEYS that still has its old value a new value and ttl.
-- ARGV: old value, new value and ttl for each key. Returns 1 or 0 for each key.
local swapped = {}
for i = 1, #KEYS do
  local old, new, ttl = unpack(ARGV, 3 * i - 2, 3 * i)
  swapped[i] = 0
  if redis.call('MGET', KEYS[i])[1] == old then
    redis.call('SET', KEYS[i], new, 'PX', ttl)
    swapped[i] = 1
  end
end
return swapped
