-- KEYS[1] is the flag, and the library's other keys start as it does.
local own_prefix = string.sub(KEYS[1], 1, -8)

-- Raises a counter to the token, and returns it as it was.
local function raise(slot, token)
  if token == '0' then
    return 0
  end
  local counter = tonumber(redis.call('HGET', own_prefix .. 'fences', slot) or 0)
  -- The token is stored as the text it came in: Lua would print only 14 of its digits.
  if counter < tonumber(token) then
    redis.call('HSET', own_prefix .. 'fences', slot, token)
  end
  return counter
end
