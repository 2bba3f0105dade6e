-- Returns a sighting of each of KEYS.
--#include holders.lua
--#include sighting.lua
local found = {}
for i = 1, #KEYS do
  add_sighting(found, KEYS[i])
end
return found
