-- Replaces a lock with a tombstone that lives as long, since the holder may work until then.
-- KEYS: the lock. ARGV: the tombstone, and the start of the values that may be replaced.
-- Returns what was there, as inspect.lua does. A key that never expires is no lock.
local key, tombstone, replaceable = KEYS[1], ARGV[1], ARGV[2]
local value, left = redis.pcall('GETRANGE', key, 0, 2047), redis.call('PTTL', key)
if type(value) ~= 'string' then
  return {left, false}
end
if left >= 0 and string.find(value, '^redlock/1:record ') then
  redis.call('DEL', key)
elseif left >= 0 and string.sub(value, 1, #replaceable) == replaceable then
  redis.call('SET', key, tombstone, 'KEEPTTL')
end
return {left, value}
