-- Stores records where their keys are free, unless they were broken.
-- KEYS: the index, then for each record its key and its journal. ARGV: a value and a ttl for each.
-- Returns for each 1 if its key has a record now, and otherwise 0.
--#include holders.lua
--#include journal.lua
local stored = {}
for i = 1, #ARGV / 2 do
  local key, journal, value, ttl = KEYS[2 * i], KEYS[2 * i + 1], ARGV[2 * i - 1], ARGV[2 * i]
  stored[i] = 0
  if not redis.call('ZSCORE', journal, void .. value) then
    redis.call('SET', key, value, 'NX', 'PX', ttl)
    -- Indexed even if the key still has a lease: a later command of this batch may turn that lease
    -- into the record.
    index('r' .. key, ttl)
    stored[i] = string.find(redis.call('MGET', key)[1] or '', '^redlock/1:record ') and 1 or 0
  end
end
return stored
