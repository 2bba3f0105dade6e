-- Returns two elements for each of KEYS: its PTTL, and the start of its value, or nil if it is
-- not a string. A key that is no lock can be of any size.
local found = {}
for i = 1, #KEYS do
  local value = redis.pcall('GETRANGE', KEYS[i], 0, 2047)
  found[2 * i - 1] = redis.call('PTTL', KEYS[i])
  found[2 * i] = type(value) == 'string' and value
end
return found
