-- Raises a counter in the hash KEYS[2] to the token, and returns it as it was.
local function raise(slot, token)
  if token == '0' then
    return 0
  end
  local counter = tonumber(redis.call('HGET', KEYS[2], slot) or 0)
  -- The token is stored as the text it came in: Lua would print only 14 of its digits.
  if counter < tonumber(token) then
    redis.call('HSET', KEYS[2], slot, token)
  end
  return counter
end
