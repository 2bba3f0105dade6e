-- Finds out for how long this server has remembered every key, and exchanges terms with it. This is
-- one script because a flush between two commands would go unnoticed.
-- KEYS: the marker, the terms. ARGV: those of marker.lua, then those of terms.lua.
-- Returns the fields of wire::probe, and then three elements for each entry of the terms.
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
--#include marker.lua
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

-- Neither changes anything. A server that is out of memory refuses only the first, and lets a script
-- write once it has deleted. Any other refusal ends the script.
local written = redis.pcall('ZADD', KEYS[2], 'XX', 0, '')
redis.call('HDEL', KEYS[1], '')

local found = check_marker(server, replication)
found[#found + 1] = time[1] * 1000000 + time[2]
found[#found + 1] = type(written) == 'table' and written.err or ''
if ARGV[6] ~= '' then
  exchange_terms(found)
end
return found
