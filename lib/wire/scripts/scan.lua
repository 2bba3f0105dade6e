-- One short step of a search for this library's locks. ARGV: the cursor and the pattern.
-- Returns the next cursor, and then the keys.
local cursor, keys = unpack(redis.call('SCAN', ARGV[1], 'MATCH', ARGV[2], 'COUNT', 500))
local found = {cursor}
for _, key in ipairs(keys) do
  if redis.pcall('GETRANGE', key, 0, 7) == 'redlock/' then
    found[#found + 1] = key
  end
end
return found
