-- Finds out for how long this server has remembered every key, and exchanges terms with it. This is
-- one script because a flush between two commands would go unnoticed.
-- KEYS: the marker, the terms, the unreplicated key, the longest hold, and in a cluster a key
-- that never exists.
-- ARGV: those of marker.lua, witnesses.lua and terms.lua.
-- Returns the fields of wire::probe, and then three elements for each entry of the terms.
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
--#include marker.lua
--#include witnesses.lua
--#include terms.lua

local server = info('server')
if server == '' and ARGV[4] == '?' then
  return 'INFO'
end
local replication = info('replication')
local role = field(replication, 'role')
if role ~= '' and role ~= 'master' then
  return 'replica'
end

-- Two writes that change nothing, to find out whether the server takes writes. A server that is out
-- of memory refuses only the first, and lets a script write once it has deleted. Any other refusal
-- ends the script.
local written = redis.pcall('ZADD', KEYS[2], 'XX', 0, '')
redis.call('HDEL', KEYS[1], '')

local stats = info('stats')
local found = check_marker(server, replication, stats)
found[9], found[10] = time[1] * 1000000 + time[2], type(written) == 'table' and written.err or ''
found[11], found[12] = 0, tonumber(field(replication, 'master_repl_offset')) or 0
found[13], found[14], found[15], found[16] = 0, 0, '', 0
local hold_in_use = ARGV[8] ~= '' and exchange_terms(found)
if ARGV[6] ~= '' then
  found[13], found[14], found[15], found[16] = check_witnesses(replication, stats, hold_in_use)
end

-- A server that is demoted and promoted again gets its marker back from a replica, with fewer
-- locks. It does not get this key back.
if #KEYS > 4 or field(replication, 'repl_backlog_active') == '1' or
   string.find(field(replication, 'connected_slaves'), '[^0]') then
  if pcall(function() redis.set_repl(redis.REPL_NONE) end) then
    redis.call('SET', KEYS[3], 1, 'PX', 2000)
    found[11] = 1
  end
  -- The caller's INFO may be older than the promotion, and then this script has put the key back.
  local needs_info = found[11] == 0 or caller_ran_info
  if needs_info and found[1] ~= '' then
    found[5] = 1
  end
end
return found
