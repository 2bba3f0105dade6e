-- One short step of a search for this library's locks. ARGV: the cursor and the pattern.
-- Returns the next cursor, and then the keys.
--#include holders.lua
local cursor, keys = unpack(redis.call('SCAN', ARGV[1], 'MATCH', ARGV[2], 'COUNT', 500))
local found = {cursor}
for _, key in ipairs(keys) do
  local start = redis.pcall('GETRANGE', key, 0, 7)
  if start == 'redlock/' or (type(start) ~= 'string' and readers(key) > 0) then
    found[#found + 1] = key
  end
end
return found
