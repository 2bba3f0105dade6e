-- As take.lua, for locks that the caller already holds.
--#include holders.lua
--#include fence.lua
local counters = {}
for i = 1, #KEYS - 2 do
  local value, ttl, slot, token = unpack(ARGV, 4 * i - 3, 4 * i)
  counters[i] = keep(KEYS[i + 2], value, ttl) and raise(slot, token) or -1
end
return counters
