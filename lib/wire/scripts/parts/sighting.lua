-- Returns the start of the key's value, or false if it is not a string; and the key's type. It
-- reads only the start, since a key that is no lock can be of any size.
local function start_of(key)
  local kind = redis.call('TYPE', key).ok
  return kind == 'string' and redis.call('GETRANGE', key, '0', '2047'), kind
end

-- The name of a semaphore is a set like a shared lock's, whose first member is "redlock/1:slots N".
-- Returns that member and how many holders there are, or nothing.
local function semaphore_at(key)
  local tag = redis.call('TYPE', key).ok == 'zset' and redis.call('ZRANGE', key, 0, 0)[1]
  local holders = tag and string.find(tag, '^redlock/1:slots %d+$') and count_holders(key) or 0
  return holders > 0 and tag, holders
end

-- Appends a sighting, which is four elements: the time left, the start of a holder's value or nil
-- if the key is no lock, the number of holders, and the caller's ticket. Of several holders it
-- shows the caller, or else the one with the most time left. `value` is the start of the string, if
-- that is known.
local function add_sighting(found, key, caller, ticket, value)
  value = value or start_of(key)
  local holders, tag = value and 1 or readers(key), nil
  if holders == 0 then
    tag, holders = semaphore_at(key)
  end
  local left = redis.call('PTTL', key)
  if holders > 0 and not value then
    value = caller and redis.call('ZSCORE', key, caller) and caller or
            redis.call('ZRANGE', key, -1, -1)[1]
    left = redis.call('ZSCORE', key, value) - now()
    value = tag and tag .. ' ' .. value or value
  end
  local last = #found
  found[last + 1], found[last + 2] = left, value
  found[last + 3], found[last + 4] = holders, ticket or 0
  return found
end
