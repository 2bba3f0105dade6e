-- The terms are a sorted set. Each entry is scored by the time until which its announcer may start
-- leases, and lives for as long again as those can last.
--   client NODES MAX-TTL HOLD WHO   A client, or without WHO any number of them
--   server NODES EPOCH              A server that votes for the clients with that many nodes
-- ARGV, from 8: read, withdraw, offer or insist; "client NODES MAX-TTL HOLD"; WHO; for how many ms
-- an announcement is good; the servers' entries that the caller knows of; the epochs that it offers.
local terms = KEYS[2]

-- Removes the entries that have expired, and returns the others.
local function live_entries(good_for)
  local stored, entries, longest = redis.call('ZRANGE', terms, 0, -1, 'WITHSCORES'), {}, {}
  for i = 1, #stored, 2 do
    local entry = {text = stored[i], good_until = tonumber(stored[i + 1])}
    local nodes, hold = string.match(entry.text, '^client (%d+) %d+ (%d+)')
    entry.nodes, entry.hold = tonumber(nodes or string.match(entry.text, '^server (%d+) ')), tonumber(hold)
    if entry.good_until > now + 2 * good_for then
      -- The clock has stepped back.
      entry.good_until = now + good_for
      redis.call('ZADD', terms, entry.good_until, entry.text)
    end
    if hold and entry.good_until + entry.hold >= now then
      longest[entry.nodes] = math.max(longest[entry.nodes] or 0, entry.hold)
    end
    entries[#entries + 1] = entry
  end
  local live = {}
  for _, entry in ipairs(entries) do
    local hold = entry.hold or longest[entry.nodes]
    entry.left = hold and entry.good_until + hold - now
    if hold and entry.left >= 0 then
      live[#live + 1] = entry
    elseif entry.nodes then
      redis.call('ZREM', terms, entry.text)
    end
  end
  return live
end

-- A few clients of each kind are named, so that they can be pointed out and can withdraw. The rest
-- share an entry, which keeps the set small however many there are.
local function own_entry(entries, kind, named)
  local alike = 0
  for _, entry in ipairs(entries) do
    if entry.text == named then
      return named
    end
    alike = alike + (string.sub(entry.text, 1, #kind + 1) == kind .. ' ' and 1 or 0)
  end
  if #entries < 100 then
    return alike < 4 and named or kind
  end
  local nodes, hold = string.match(kind, '^client (%d+) %d+ (%d+)')
  hold = digits(2 ^ math.ceil(math.log(hold) / math.log(2)))
  return 'client ' .. nodes .. ' ' .. hold .. ' ' .. hold
end

-- If two clients' lists differ so much that their quorums need not overlap, the first to announce
-- is accepted. A new server gets a place only if the caller knew of all the existing places when it
-- decided that there was room.
local function announce(entries, insists, kind, named, good_for)
  local nodes, places, knows_all = tonumber(string.match(kind, '%d+')), {}, true
  for _, entry in ipairs(entries) do
    if entry.hold and math.abs(entry.nodes - nodes) > 1 and not insists then
      return false
    elseif not entry.hold then
      places[entry.text] = true
      knows_all = knows_all and string.find(ARGV[12], '\n' .. entry.text .. '\n', 1, true)
    end
  end
  redis.call('ZADD', terms, now + good_for, own_entry(entries, kind, named))
  for i = 13, #ARGV do
    local place = 'server ' .. nodes .. ' ' .. ARGV[i]
    if places[place] or knows_all then
      redis.call('ZADD', terms, now + good_for, place)
    end
  end
  return true
end

-- Appends whether the announcement was accepted; then for each entry its text, for how long it is
-- good, and how long it lives. Returns the longest hold among them.
local function exchange_terms(found)
  local mode, kind, named, good_for = ARGV[8], ARGV[9], ARGV[9] .. ' ' .. ARGV[10], tonumber(ARGV[11])
  if mode == 'withdraw' then
    redis.call('ZREM', terms, named)
  end
  local entries, longest, hold = live_entries(good_for), 0, 0
  local accepted = (mode == 'offer' or mode == 'insist') and
                   announce(entries, mode == 'insist', kind, named, good_for)
  found[#found + 1] = accepted and 1 or 0
  for _, entry in ipairs(accepted and live_entries(good_for) or entries) do
    local last = #found
    found[last + 1], found[last + 2], found[last + 3] = entry.text, entry.good_until - now, entry.left
    longest, hold = math.max(longest, entry.left), math.max(hold, entry.hold or 0)
  end
  if accepted then
    redis.call('PEXPIRE', terms, digits(longest + 1))
  end
  return hold
end
