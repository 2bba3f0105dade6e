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

-- Grants the lock to the waiters at the head, as far as its holders allow, and tells all but the
-- caller. Returns whether a newcomer would have to wait behind one.
local function hand_on(key, caller)
  local queue = queue_of(key)
  while true do
    local head = redis.call('ZRANGE', queue, 0, 0)[1]
    if not head then
      return false
    end
    local asked_at, ttl, request, channel = terms_of(key, head)
    local present = asked_at
    if present and not take(key, head, ttl) then
      return true
    end
    leave(key, head)
    if present and head ~= caller and channel ~= '' then
      local epoch = redis.call('HGET', string.sub(KEYS[1], 1, -8) .. 'marker', 'epoch') or ''
      local notice = string.format('%s %d %s', request, now() - asked_at + ttl, epoch)
      -- If nobody listens, the waiter is dead, and cannot have counted the grant.
      if redis.pcall('PUBLISH', channel, notice) == 0 then
        drop(key, head)
        present = false
      end
    end
    if present and not is_reader(head) then
      return true
    end
  end
end
