-- ARGV: the epoch and the lifetime that a new marker gets; 1 if this run of the server has had a
-- marker; the text of INFO, for a server that denies it to scripts; and, if the caller has seen the
-- clock step forward, within how many ms that was.
local marker = KEYS[1]
local caller_ran_info = #ARGV[4] > 1

local function info(section)
  if caller_ran_info then
    return ARGV[4]
  end
  local text = redis.pcall('INFO', section)
  return type(text) == 'string' and text or ''
end

local function field(text, name)
  local _, last = string.find(text, '\n' .. name .. ':', 1, true)
  return last and string.match(text, '^[^\r]*', last + 1) or ''
end

local function digits(number)
  return string.format('%.0f', number)
end

-- Whether any of these commands may have run since the server started.
local function has_run(commands)
  local statistics = info('commandstats')
  for _, command in ipairs(commands) do
    if field(statistics, 'cmdstat_' .. command) ~= '' then
      return true
    end
  end
  return not string.find(statistics, 'ommandstats', 1, true)
end

-- These commands can drop keys, or hide that keys were dropped.
local function tampered()
  return has_run({'flushall', 'flushdb', 'swapdb', 'replicaof', 'slaveof', 'debug', 'script|flush',
                  'config|resetstat', 'config'})
end

local function has_been_replica(replication)
  return string.find(field(replication, 'master_replid2'), '[^0]')
end

-- Keeps the counts of replicas and Sentinels, which stay true when this server forgets its keys.
local function clear_marker()
  local replicas, sentinels = unpack(redis.call('HMGET', marker, 'replicas', 'sentinels'))
  redis.call('DEL', marker)
  for name, value in pairs({replicas = replicas, sentinels = sentinels}) do
    if value then
      redis.call('HSET', marker, name, value)
    end
  end
end

-- Keeps the latest step of the clock for clients that did not see it. Returns how long ago it was
-- seen, and the most that it can have been before now; or -1 twice.
local function note_step()
  local seen, after = unpack(redis.call('HMGET', marker, 'step_seen', 'step_after'))
  seen, after = tonumber(seen), tonumber(after)
  local window = tonumber(ARGV[5]) or (seen and after and seen > now and seen - after)
  if window and not (seen and seen <= now and seen >= now - window) then
    seen, after = now, now - window
    redis.call('HSET', marker, 'step_seen', digits(seen), 'step_after', digits(after))
  end
  return seen and after and now - seen or -1, seen and after and now - after or -1
end

-- Replaces the marker if the server has forgotten any key.
local function check_marker(server, replication, stats)
  local run_id, replid = field(server, 'run_id'), field(replication, 'master_replid')
  local was_replica = has_been_replica(replication)
  local memory = info('memory')
  local evictions = field(stats, 'evicted_keys')
  local evicts = field(memory, 'maxmemory') ~= '0' and
                 field(memory, 'maxmemory_policy') ~= 'noeviction'
  if evicts then
    -- Resetting the statistics can hide an eviction, so it counts as one.
    evictions = evictions .. field(info('commandstats'), 'cmdstat_config|resetstat')
  end
  -- A reset of the statistics also makes the count of commands fall. The count is not used if the
  -- caller ran INFO, since that text may be older than the count in the marker.
  local commands = evicts and not caller_ran_info and
                   tonumber(field(stats, 'total_commands_processed'))
  local epoch, since, cause, known_run_id, known_replid, known_evictions, known_commands = unpack(
    redis.call('HMGET', marker, 'epoch', 'since', 'cause', 'run_id', 'replid', 'evictions', 'commands'))
  since = tonumber(since)

  -- A marker that never expires was written by version 0.1.0, which takes a wiped server for a new
  -- one.
  local had_marker, never_expires = ARGV[3] == '1', redis.call('PTTL', marker) == -1
  local forgot, may_be_new
  if not (epoch and since and cause) or (had_marker and never_expires and cause == 'start') then
    forgot, may_be_new = 'data loss', not had_marker
  elseif run_id == '' then
    forgot = nil
  elseif run_id ~= known_run_id then
    forgot, may_be_new = was_replica and 'restart or promotion' or 'restart', true
  elseif evictions ~= known_evictions or (commands and commands < (tonumber(known_commands) or 0)) then
    forgot = 'eviction'
  elseif was_replica and replid ~= known_replid then
    forgot = 'promotion'
  end

  if forgot then
    epoch, since, cause = ARGV[1], now, forgot
    if may_be_new and run_id ~= '' and evictions == '0' and not was_replica and not tampered() then
      -- The uptime is a difference of whole seconds, so it can be almost one too high.
      since = now - 1000 * math.max(0, (tonumber(field(server, 'uptime_in_seconds')) or 0) - 1)
      cause = 'start'
    end
    clear_marker()
    redis.call('HSET', marker, 'format', '1', 'epoch', epoch, 'since', digits(since),
               'cause', cause, 'run_id', run_id, 'replid', replid, 'evictions', evictions)
  elseif since > now then
    -- The clock has stepped back, which would otherwise add its step to the wait.
    since = now
    redis.call('HSET', marker, 'since', digits(since))
  end
  if commands then
    redis.call('HSET', marker, 'commands', digits(commands))
  end
  if forgot or never_expires then
    redis.call('PEXPIRE', marker, ARGV[2])
  end

  local step_seen, step_after = note_step()
  return {run_id, epoch, now - since, cause, run_id ~= '' and evicts and 1 or 0,
          redis.call('PTTL', marker), step_seen, step_after}
end
