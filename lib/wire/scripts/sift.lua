-- Picks this library's locks out of KEYS. Returns the cursor in ARGV, and then those keys.
--#include holders.lua
local found = {ARGV[1]}
for _, key in ipairs(KEYS) do
  local start = redis.pcall('GETRANGE', key, 0, 7)
  if start == 'redlock/' or (type(start) ~= 'string' and readers(key) > 0) then
    found[#found + 1] = key
  end
end
return found
