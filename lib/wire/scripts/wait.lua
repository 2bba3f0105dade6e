-- Joins each lock's queue, or stays in it, and takes the lock if it is the caller's turn.
-- KEYS: the waiting flag, the locks, then the keys of their queues.
-- ARGV: how long an entry lasts; then for each lock the value, the ttl, the ticket, and the rest
-- of the terms: "GRANTED-TTL REQUEST CHANNEL".
-- Returns for each lock a sighting, and its fence counter as it was if the caller has the lock.
--#include holders.lua
--#include fence.lua
--#include queue.lua
--#include sighting.lua
local found, patience = {}, ARGV[1]
local times, is_flagged

-- A negative ticket is a newcomer's proposal, and is raised to the back of the queue if need be.
-- A poll with a settled ticket checks one entry of the queue, so that dead waiters do not pile up
-- during a long hold.
local function enqueue(key, value, ticket, rest)
  local queue, terms = queue_of(key)
  local number, is_fresh = tonumber(ticket), false
  if number < 0 then
    local back = tonumber(redis.call('ZRANGE', queue, '-1', '-1', 'WITHSCORES')[2]) or 0
    -- Tickets are times in microseconds. Only the first newcomer in each tenth of a second renews
    -- the expiry of the queue's keys.
    is_fresh = back - back % 1e5 == -number - -number % 1e5
    ticket = back < -number and string.sub(ticket, 2) or string.format('%.0f', back + 1)
  else
    local place = now() % math.max(1, redis.call('ZCARD', queue))
    local other = redis.call('ZRANGE', queue, place, place)[1]
    if other and not terms_of(terms, other) then
      leave(queue, terms, other)
    end
  end
  times = times or string.format('%.0f %.0f ', now(), now() + patience)
  redis.call('ZADD', queue, ticket, value)
  redis.call('HSET', terms, value, times .. rest)
  if not is_fresh then
    redis.call('PEXPIRE', queue, patience)
    redis.call('PEXPIRE', terms, patience)
    is_flagged = is_flagged or redis.call('SET', KEYS[1], '1', 'PX', patience)
  end
  return ticket
end

for i = 1, (#ARGV - 1) / 4 do
  local key = KEYS[i + 1]
  local value, ttl, ticket, rest = unpack(ARGV, 4 * i - 2, 4 * i + 1)
  local holder, kind = start_of(key)
  if holder and holder ~= value then
    ticket = enqueue(key, value, ticket, rest)
  elseif kind == 'none' or not keep(key, value, ttl) then
    if redis.call('EXISTS', (queue_of(key))) == 0 and take(key, value, ttl) then
      holder = not is_reader(value) and value
    else
      holder = nil
      ticket = enqueue(key, value, ticket, rest)
      hand_on(key, value)
      keep(key, value, ttl)
    end
  end
  add_sighting(found, key, value, math.abs(ticket), holder)
  found[#found + 1] = found[#found - 2] == value and raise_for(rest) or 0
end
return found
