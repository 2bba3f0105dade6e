-- Appends four elements: the time left, the start of a holder's value or nil if the key is no lock,
-- the number of holders, and the last ticket. Of several holders it shows the caller, or else the
-- one with the most time left.
local function add_sighting(found, key, caller)
  local holders, left, value = readers(key), redis.call('PTTL', key), false
  if holders > 0 then
    value = caller and redis.call('ZSCORE', key, caller) and caller or
            redis.call('ZRANGE', key, -1, -1)[1]
    left = redis.call('ZSCORE', key, value) - now()
  elseif redis.call('TYPE', key).ok == 'string' then
    holders, value = 1, redis.call('GETRANGE', key, 0, 2047)
  end
  local last = #found
  found[last + 1], found[last + 2] = left, value
  found[last + 3], found[last + 4] = holders, last_ticket(key)
  return found
end
