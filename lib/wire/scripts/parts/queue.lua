-- A lock's waiters are a sorted set of values, scored by ticket, and a hash with each one's terms.
-- KEYS[1] is the flag, which exists while any lock has waiters.
local function queue_of(key)
  return key .. ':__redlock__:queue', key .. ':__redlock__:terms'
end

-- Nothing if the waiter has stopped asking.
local function terms_of(key, value)
  local asked_at, gone_at, ttl, request, channel = string.match(
    redis.call('HGET', select(2, queue_of(key)), value) or '', '^(%d+) (%d+) (%d+) (%S+) (.*)')
  if gone_at and tonumber(gone_at) >= now() then
    return asked_at, ttl, request, channel
  end
end

local function leave(key, value)
  local queue, terms = queue_of(key)
  if redis.call('ZREM', queue, value) == 1 then
    redis.call('HDEL', terms, value)
  end
end

-- Records the fence that a waiter's request proposes, if any. Returns the counter as it was.
local function raise_for(request)
  local slot, token = string.match(request, ':(%d+)=(%d+)@')
  return slot and raise(slot, token) or 0
end

-- In a cluster, PUBLISH would go to every node.
local function publish(channel, message)
  local in_shard = string.find(channel, '__redlock__:shard-notices:', 1, true)
  return redis.pcall(in_shard and 'SPUBLISH' or 'PUBLISH', channel, message)
end

-- Whether a waiter's subscription has ended. PUBLISH also counts those who subscribe to patterns,
-- so it is compared with a channel that nobody has by name.
local function is_gone(channel)
  local hearers = publish(channel, '')
  return hearers == 0 or hearers == publish(channel .. ':', '')
end

-- Grants the lock to the waiters at the head, as far as its holders allow, and tells all but the
-- caller. Returns whether a newcomer would have to wait behind one.
--
-- A grant is never taken back once its notice is out, whatever PUBLISH counts: a replica may pass
-- the notice on. A request that ends in @ asks to be checked on first, and for the marker's PTTL
-- and the fence counter.
local function hand_on(key, caller)
  local queue, marker = queue_of(key), own_prefix .. 'marker'
  while true do
    local head = redis.call('ZRANGE', queue, 0, 0)[1]
    if not head then
      return false
    end
    local asked_at, ttl, request, channel = terms_of(key, head)
    if asked_at and not take(key, head, ttl) then
      return true
    end
    leave(key, head)
    local granted = asked_at
    if granted and head ~= caller and channel ~= '' then
      local checked = string.sub(request, -1) == '@'
      if checked and is_gone(channel) then
        drop(key, head)
        granted = false
      else
        local readings = checked and string.format('%.0f:%.0f', redis.call('PTTL', marker), raise_for(request)) or ''
        publish(channel, string.format('%s%s %.0f %s', request, readings, now() - asked_at + ttl,
                                       redis.call('HGET', marker, 'epoch') or ''))
      end
    end
    if granted and not is_reader(head) then
      return true
    end
  end
end
