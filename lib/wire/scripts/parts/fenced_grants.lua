-- ARGV has a value, a ttl, a counter's field and a token per lock. Their keys start at KEYS[3].
-- Returns for each lock its fence counter as it was, or -1 if `grant` refuses the lock.
local function fenced_grants(grant)
  local results, tokens, places = {}, {}, {}
  for i = 1, #ARGV / 4 do
    local value, ttl, field, token = unpack(ARGV, 4 * i - 3, 4 * i)
    results[i] = grant(KEYS[i + 2], value, ttl) and 0 or -1
    if results[i] == 0 and token ~= '0' then
      local place = #places + 1
      places[place], tokens[2 * place - 1], tokens[2 * place] = i, field, token
    end
  end
  for place, counter in ipairs(places[1] and raise(tokens) or places) do
    results[places[place]] = counter
  end
  return results
end
