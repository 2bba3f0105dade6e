-- Finds out for how long this server has remembered every key, and replaces the marker if it has
-- forgotten any. This is one script because a flush between two commands would go unnoticed.
-- KEYS: the marker. ARGV: the epoch that a new marker gets.
-- Returns role, run_id, epoch, age in ms, what began the epoch, and 1 if the server can forget
-- keys without losing the marker.
local marker = KEYS[1]

local function info(section)
  local text = redis.pcall('INFO', section)
  return type(text) == 'string' and text or ''
end

local function field(text, name)
  local _, last = string.find(text, '\n' .. name .. ':', 1, true)
  return last and string.match(text, '^[^\r]*', last + 1) or ''
end

-- Whether a command that can drop keys, or hide that it did, has run since the server started.
local function tampered()
  local statistics = info('commandstats')
  for _, command in ipairs({'flushall', 'flushdb', 'swapdb', 'replicaof', 'slaveof', 'debug',
                            'config|resetstat', 'config'}) do
    if field(statistics, 'cmdstat_' .. command) ~= '' then
      return true
    end
  end
  return statistics == ''
end

local server, replication, memory = info('server'), info('replication'), info('memory')
local run_id = field(server, 'run_id')
if field(replication, 'role') == 'slave' then
  return {'replica', run_id, '', 0, '', 0}
end

local replid = field(replication, 'master_replid')
local was_replica = string.find(field(replication, 'master_replid2'), '[^0]')
local evictions = field(info('stats'), 'evicted_keys')
local evicts = field(memory, 'maxmemory') ~= '0' and
               field(memory, 'maxmemory_policy') ~= 'noeviction'
if evicts then
  -- Resetting the statistics can hide an eviction, so it counts as one.
  evictions = evictions .. field(info('commandstats'), 'cmdstat_config|resetstat')
end
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local epoch, since, cause, known_run_id, known_replid, known_evictions =
  unpack(redis.call('HMGET', marker, 'epoch', 'since', 'cause', 'run_id', 'replid', 'evictions'))
since = tonumber(since)

local forgot
if not (epoch and since and cause) then
  forgot = 'data loss'
elseif run_id == '' then
  -- Without INFO, only a refused write shows a replica.
  redis.call('HDEL', marker, '')
elseif run_id ~= known_run_id then
  forgot = was_replica and 'restart or promotion' or 'restart'
elseif evictions ~= known_evictions then
  forgot = 'eviction'
elseif was_replica and replid ~= known_replid then
  forgot = 'promotion'
end

-- The second case is a clock that stepped back, which would otherwise add its step to the wait.
if forgot or since > now then
  epoch, since, cause = forgot and ARGV[1] or epoch, now, forgot or cause
  if forgot and run_id ~= '' and evictions == '0' and not was_replica and not tampered() then
    -- The uptime is a difference of whole seconds, so it can be almost one too high.
    since = now - 1000 * math.max(0, (tonumber(field(server, 'uptime_in_seconds')) or 0) - 1)
    cause = 'start'
  end
  -- A server that is out of memory lets a script write only once it has deleted.
  redis.call('DEL', marker)
  redis.call('HSET', marker, 'format', '1', 'epoch', epoch, 'since', string.format('%.0f', since),
             'cause', cause, 'run_id', run_id, 'replid', replid, 'evictions', evictions)
end

local replicates = field(replication, 'repl_backlog_active') == '1'
return {'master', run_id, epoch, now - since, cause,
        run_id ~= '' and (evicts or replicates) and 1 or 0}
