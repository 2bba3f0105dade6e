-- Deletes each of KEYS that still has the value at the same place in ARGV.
-- Returns 1 or 0 for each key. MGET reads a key of another type as missing.
local values = redis.call('MGET', unpack(KEYS))
local owned = {}
for i = 1, #KEYS do
  if values[i] == ARGV[i] then
    owned[#owned + 1] = KEYS[i]
    values[i] = 1
  else
    values[i] = 0
  end
end
if owned[1] then
  redis.call('DEL', unpack(owned))
end
return values
