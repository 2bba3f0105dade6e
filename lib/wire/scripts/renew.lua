-- Lets each of KEYS that still has its value live for at least its ttl.
-- ARGV: value and ttl for each key. Returns 1 or 0 for each key.
local values = redis.call('MGET', unpack(KEYS))
for i = 1, #KEYS do
  if values[i] == ARGV[2 * i - 1] then
    -- An earlier, longer renewal may be what the holder's validity rests on.
    if redis.call('PTTL', KEYS[i]) < tonumber(ARGV[2 * i]) then
      redis.call('PEXPIRE', KEYS[i], ARGV[2 * i])
    end
    values[i] = 1
  else
    values[i] = 0
  end
end
return values
