-- Keeps in the marker since when each witness has named this server as master, so that a client
-- need not have watched for that long itself.
-- ARGV 7 starts with 1 if the caller has long seen this server confirmed, and otherwise with 0.
-- ARGV 6 and the rest of ARGV 7 are one of these:
--   "replicas", and the most that the caller has seen
--   "declared", for a caller that knows how many replicas there are
--   "named", and: how many Sentinels there are and how many say so, or 0 twice in a cluster; then
--   for each witness the token of its word, and the token that this one continues or "-"

local is_settled, witness_arguments = string.match(ARGV[7], '^(%d) (.*)')

local function read_ages(name)
  local since, order = {}, {}
  for token, time in string.gmatch(redis.call('HGET', marker, name) or '', '(%S+) (%d+)') do
    since[token], order[#order + 1] = math.min(now, time), token
  end
  return since, order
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

-- A Sentinel that was reset knows of no other Sentinel. So the stored number of Sentinels falls
-- only if a majority of that number says so.
local function note_sentinels(count, agreeing, replication)
  local known, replicas = unpack(redis.call('HMGET', marker, 'sentinels', 'replicas'))
  known = tonumber(known) or 0
  -- The number of replicas is stored for clients that use this server's plain address. They may
  -- first see the server when it is cut off from its replicas.
  local working = select(3, list_replicas(replication))
  if count > 0 and working > (tonumber(replicas) or 0) then
    redis.call('HSET', marker, 'replicas', working)
  end
  if count > known or (count < known and 2 * agreeing > known) then
    redis.call('HSET', marker, 'sentinels', count)
  end
end

-- Other clients may reach other witnesses, so some of the tokens that are not given are kept too.
local function note_tokens(replication)
  local count, agreeing, tokens = string.match(witness_arguments, '^(%d+) (%d+) (.*)')
  note_sentinels(tonumber(count), tonumber(agreeing), replication)
  local since, order = read_ages('witnesses')
  local words, stored, is_given = {}, {}, {}
  for token, earlier in string.gmatch(tokens, '(%S+) (%S+)') do
    since[token], is_given[token] = math.min(since[token] or now, since[earlier] or now), true
    words[#words + 1] = {token, now - since[token], 0}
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
  return 0, words
end

local function note_replicas(replication, stats)
  local names, acknowledged, working = list_replicas(replication)
  local known, known_syncs, marked = unpack(redis.call('HMGET', marker, 'replicas', 'syncs', 'since'))
  local before = math.max(known or 0, witness_arguments)
  -- A server that loads its own snapshot can also look as if it had been a replica.
  if before == 0 and has_been_replica(replication) and has_run({'replicaof', 'slaveof'}) then
    before = 1
  end
  local most = math.max(before, working)
  if most == 0 or replication == '' then
    return most, {}
  end

  -- A replica that went and came back between two looks shows only in this count.
  local syncs = (tonumber(field(stats, 'sync_full')) or 0) + (tonumber(field(stats, 'sync_partial_ok')) or 0)
  local since, arrivals, words, stored = read_ages('followers'), 0, {}, {}
  for _, name in ipairs(names) do
    arrivals = arrivals + (since[name] and 0 or 1)
  end
  if syncs ~= (tonumber(known_syncs) or 0) + arrivals then
    since = {}
  end
  for _, name in ipairs(names) do
    -- Until its first replica came, there was no other server that could have been master.
    local start = before == 0 and ARGV[6] == 'replicas' and tonumber(marked) or since[name] or now
    stored[#stored + 1] = name .. ' ' .. digits(start)
    if acknowledged[name] then
      words[#words + 1] = {name, now - start, acknowledged[name]}
    end
  end
  -- This write also gives the replicas something to acknowledge.
  redis.call('HSET', marker, 'replicas', most, 'syncs', digits(syncs), 'followers', table.concat(stored, ' '))
  return most, words
end

-- A new master has only an old copy of the terms, which may expire while their clients still use
-- the old master. So their longest hold is kept in KEYS[4], and it shrinks only once the wait that
-- follows a change is over.
local function note_longest_hold(in_use)
  local longest = tonumber(redis.call('MGET', KEYS[4])[1]) or 0
  if in_use > longest or (in_use > 0 and in_use < longest and is_settled == '1') then
    longest = in_use
    redis.call('SET', KEYS[4], digits(longest))
  end
  return longest
end

-- Returns the most replicas that it has had; how many Sentinels watch it; a line for each witness
-- with its token, for how many ms it has named this server, and the offset that it has
-- acknowledged; and the longest hold.
local function check_witnesses(replication, stats, hold_in_use)
  local replicas, words = (ARGV[6] == 'named' and note_tokens or note_replicas)(replication, stats)
  if ARGV[6] ~= 'named' and replicas == 0 then
    return 0, 0, '', 0
  end
  local lines = {}
  for i, word in ipairs(words) do
    lines[i] = word[1] .. ' ' .. digits(word[2]) .. ' ' .. digits(word[3])
  end
  return replicas, tonumber(redis.call('HGET', marker, 'sentinels')) or 0, table.concat(lines, '\n'),
         note_longest_hold(hold_in_use)
end
