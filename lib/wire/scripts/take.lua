-- Acquires locks that are shared or fenced.
-- KEYS: the flag, the counters, the locks, then the keys of their queues if any is shared.
-- ARGV: value, ttl, slot and token for each lock.
-- Returns, for each lock, its counter as it was, or -1 if it is refused.
--#include holders.lua
--#include fence.lua
--#include queue.lua
local counters = {}
for i = 1, #ARGV / 4 do
  local key = KEYS[i + 2]
  local value, ttl, slot, token = unpack(ARGV, 4 * i - 3, 4 * i)
  -- Readers that overtook the queue could keep a writer out for ever.
  local overtakes = is_reader(value) and hand_on(key)
  counters[i] = not overtakes and take(key, value, ttl) and raise(slot, token) or -1
end
return counters
