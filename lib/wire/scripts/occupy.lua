-- Enters the holders of a semaphore's slots under its name, so that nobody uses the name as a lock
-- or with another number of slots meanwhile.
-- KEYS: the name. ARGV: the number of slots; then for each holder a value to remove, a value to
-- enter and its ttl. Either value may be empty.
-- Returns 1, or a sighting of what has the name instead.
--#include holders.lua
--#include sighting.lua
local key, tag = KEYS[1], 'redlock/1:slots ' .. ARGV[1]
if semaphore_at(key) ~= tag and (readers(key) > 0 or redis.call('EXISTS', key) == 1) then
  return add_sighting({}, key)
end
for i = 2, #ARGV, 3 do
  local old, new, ttl = unpack(ARGV, i, i + 2)
  if old ~= '' then
    redis.call('ZREM', key, old)
  end
  if new ~= '' then
    add_holder(key, tag, new, ttl)
  end
end
-- This deletes the set if it has no holder left.
semaphore_at(key)
return 1
