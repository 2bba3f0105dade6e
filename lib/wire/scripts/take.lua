-- Acquires locks that are shared or fenced.
-- KEYS: the waiting flag, the counters, the locks, then the keys of their queues if any is shared.
--#include holders.lua
--#include fence.lua
--#include fenced_grants.lua
--#include queue.lua
return fenced_grants(function(key, value, ttl)
  -- Readers that overtook the queue could keep a writer out for ever.
  local overtakes = is_reader(value) and hand_on(key)
  return not overtakes and take(key, value, ttl)
end)
