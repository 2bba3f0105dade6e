-- Deletes each of KEYS that still has the value at the same place in ARGV.
-- Returns 1 or 0 for each key or, in the usual case that all were deleted, a single number.
-- MGET reads a key of another type as missing.
local values, wanted = redis.call('MGET', unpack(KEYS)), ARGV
for first = 1, #values do
  if values[first] ~= wanted[first] then
    for i = 1, #values do
      values[i] = values[i] == wanted[i] and redis.call('DEL', KEYS[i]) or 0
    end
    return values
  end
end
return redis.call('DEL', unpack(KEYS))
