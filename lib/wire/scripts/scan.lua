-- One short step of a search. It is a script only to leave out keys too long to be a lock's.
-- ARGV: the cursor and the pattern. Returns the next cursor, and then the keys.
local cursor, keys = unpack(redis.call('SCAN', ARGV[1], 'MATCH', ARGV[2], 'COUNT', 500))
local found = {cursor}
for _, key in ipairs(keys) do
  if #key <= 20000 then
    found[#found + 1] = key
  end
end
return found
