-- KEYS[1] is the flag __redlock__:waiting. The library's other keys have the same prefix.
local own_prefix = string.sub(KEYS[1], 1, -8)

-- `tokens` has a counter's field and then a token, for each lock that was granted with a fence.
-- Raises each counter to its token, and returns the counters as they were. Two locks may share one.
local function raise(tokens)
  local fields, counters, raised, highest = {}, {}, {}, {}
  for i = 1, #tokens / 2 do
    fields[i] = tokens[2 * i - 1]
  end
  local stored = redis.call('HMGET', own_prefix .. 'fences', unpack(fields))
  for i, field in ipairs(fields) do
    local token = tonumber(tokens[2 * i])
    counters[i] = highest[field] or tonumber(stored[i]) or 0
    if counters[i] < token then
      -- The token is stored as the text it came in: Lua would print only 14 of its digits.
      local last = #raised
      highest[field], raised[last + 1], raised[last + 2] = token, field, tokens[2 * i]
    end
  end
  if raised[1] then
    redis.call('HSET', own_prefix .. 'fences', unpack(raised))
  end
  return counters
end
