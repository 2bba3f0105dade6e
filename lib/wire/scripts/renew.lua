-- Lets each of KEYS that its value still holds live for at least its ttl.
-- ARGV: value and ttl for each key. Returns 1 or 0 for each key.
--#include holders.lua
local renewed = {}
for i = 1, #KEYS do
  renewed[i] = keep(KEYS[i], ARGV[2 * i - 1], ARGV[2 * i]) and 1 or 0
end
return renewed
