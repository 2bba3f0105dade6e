-- Keeps in the marker since when each witness has named this server as master, so that a client
-- need not have watched for that long itself.
-- ARGV 6 and 7: "replicas", and how many the caller knows that there are; or "named", and for each
-- witness the token of its word and the token that this one continues, or "-".

local function read_ages(name)
  local since, order = {}, {}
  for token, time in string.gmatch(redis.call('HGET', marker, name) or '', '(%S+) (%d+)') do
    since[token], order[#order + 1] = math.min(now, time), token
  end
  return since, order
end

-- Other clients may reach other witnesses, so some of the tokens that are not given are kept too.
local function note_tokens()
  local since, order = read_ages('witnesses')
  local lines, stored, is_given, has_new = {}, {}, {}, false
  for token, earlier in string.gmatch(ARGV[7], '(%S+) (%S+)') do
    has_new = has_new or not since[token]
    since[token], is_given[token] = math.min(since[token] or now, since[earlier] or now), true
    lines[#lines + 1] = token .. ' ' .. digits(now - since[token]) .. ' 0'
    stored[#stored + 1] = token .. ' ' .. digits(since[token])
  end
  for _, token in ipairs(order) do
    if #stored < 64 and not is_given[token] then
      stored[#stored + 1] = token .. ' ' .. digits(since[token])
    end
  end
  if #stored > 0 then
    redis.call('HSET', marker, 'witnesses', table.concat(stored, ' '))
  end
  return 0, lines, has_new
end

-- The addresses of all that replicate from this server. For each that is a working replica, and no
-- backup, also the offset that it has acknowledged.
local function list_replicas(replication)
  local names, acknowledged, is_listed, working = {}, {}, {}, 0
  for line in string.gmatch(replication, '\nslave%d+:([^\r]*)') do
    local port = string.match(line, 'port=(%d+)') or ''
    local name = (string.match(line, 'ip=([^, ]*)') or '') .. ':' .. port
    if not is_listed[name] then
      names[#names + 1], is_listed[name] = name, true
    end
    if port ~= '0' and string.find(line, 'state=online', 1, true) then
      working = working + (acknowledged[name] and 0 or 1)
      acknowledged[name] = math.max(acknowledged[name] or 0, string.match(line, 'offset=(%d+)') or 0)
    end
  end
  return names, acknowledged, working
end

-- A server that loads its own snapshot can look as if it had been a replica.
local function was_promoted(replication, known_replicas)
  return has_been_replica(replication) and (known_replicas ~= '0' or has_run({'replicaof', 'slaveof'}))
end

local function note_replicas(replication, stats)
  local names, acknowledged, working = list_replicas(replication)
  local known, known_syncs, marked = unpack(redis.call('HMGET', marker, 'replicas', 'syncs', 'since'))
  local before = math.max(known or 0, ARGV[7])
  if before == 0 and was_promoted(replication, known) then
    before = 1
  end
  local most = math.max(before, working)
  if replication == '' then
    return most, {}, false
  elseif most == 0 then
    if not known then
      redis.call('HSET', marker, 'replicas', 0)
    end
    return 0, {}, false
  end

  -- A replica that went and came back between two looks shows only in this count.
  local syncs = (tonumber(field(stats, 'sync_full')) or 0) + (tonumber(field(stats, 'sync_partial_ok')) or 0)
  local since, arrivals, lines, stored = read_ages('followers'), 0, {}, {}
  for _, name in ipairs(names) do
    arrivals = arrivals + (since[name] and 0 or 1)
  end
  if syncs ~= (tonumber(known_syncs) or 0) + arrivals then
    since, arrivals = {}, #names
  end
  for _, name in ipairs(names) do
    -- Until its first replica came, there was no other server that could have been master.
    local start = before == 0 and tonumber(marked) or since[name] or now
    stored[#stored + 1] = name .. ' ' .. digits(start)
    if acknowledged[name] then
      lines[#lines + 1] = name .. ' ' .. digits(now - start) .. ' ' .. digits(acknowledged[name])
    end
  end
  -- This write also gives the replicas something to acknowledge.
  redis.call('HSET', marker, 'replicas', most, 'syncs', digits(syncs), 'followers', table.concat(stored, ' '))
  return most, lines, arrivals > 0
end

-- A new master has only an old copy of the terms, which may expire while their clients still use
-- the old master. So the marker keeps their longest hold, and it does not shrink during the wait
-- that follows a change.
local function note_longest_hold(has_changed, in_use)
  local longest, kept_until = unpack(redis.call('HMGET', marker, 'longest', 'longest_until'))
  longest, kept_until = tonumber(longest) or 0, tonumber(kept_until)
  if has_changed or not kept_until then
    kept_until = now + 10000 + 2 * longest
  end
  if in_use > longest or (in_use > 0 and now > kept_until) then
    longest = in_use
  end
  redis.call('HSET', marker, 'longest', digits(longest), 'longest_until', digits(kept_until))
  return longest
end

-- Returns the most replicas that it has had; a line for each witness with its token, for how many
-- ms it has named this server, and the offset that it has acknowledged; and the longest hold.
local function check_witnesses(replication, stats, hold_in_use)
  local replicas, lines, has_new = 0, {}, false
  if ARGV[6] == 'named' then
    replicas, lines, has_new = note_tokens()
  elseif ARGV[6] == 'replicas' then
    replicas, lines, has_new = note_replicas(replication, stats)
  end
  local can_fail_over = ARGV[6] == 'named' or replicas > 0
  return replicas, table.concat(lines, '\n'), can_fail_over and note_longest_hold(has_new, hold_in_use) or 0
end
