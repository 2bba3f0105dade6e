-- Replaces a lock with a tombstone that lives as long, since its holders may work until then.
-- KEYS: the lock. ARGV: the tombstone, the start of the values that may be replaced, and the most
-- ms that the tombstone may live, or 0.
-- Returns a sighting of what was there. A key that never expires is no lock.
--#include holders.lua
--#include sighting.lua
local key, tombstone, replaceable, limit = KEYS[1], ARGV[1], ARGV[2], tonumber(ARGV[3])
local found = add_sighting({}, key)
local value = found[1] >= 0 and found[2]
if value and string.find(value, '^redlock/1:record ') then
  redis.call('DEL', key)
elseif value and string.sub(value, 1, #replaceable) == replaceable then
  redis.call('SET', key, tombstone, 'KEEPTTL')
  if limit > 0 and redis.call('PTTL', key) > limit then
    redis.call('PEXPIRE', key, ARGV[3])
  end
end
return found
