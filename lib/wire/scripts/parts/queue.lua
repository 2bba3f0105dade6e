-- A lock's waiters are a sorted set of values, scored by ticket, and a hash with each one's terms.
-- KEYS[1] is the flag, which exists while any lock has waiters.
local function queue_of(key)
  return key .. ':__redlock__:queue', key .. ':__redlock__:terms'
end

-- Returns a waiter's terms, or nothing if it has stopped polling.
local function terms_of(terms, value)
  local asked_at, gone_at, ttl, request, channel = string.match(
    redis.call('HGET', terms, value) or '', '^(%d+) (%d+) (%d+) (%S+) (.*)')
  if gone_at and tonumber(gone_at) >= now() then
    return asked_at, ttl, request, channel
  end
end

local function leave(queue, terms, value)
  if redis.call('ZREM', queue, value) == 1 then
    redis.call('HDEL', terms, value)
  end
end

-- Records the fence that a waiter's request proposes, if any. Returns the counter as it was.
local function raise_for(request)
  local field, token = string.match(request, ':(%d+)=([1-9]%d*)@')
  return field and raise({field, token})[1] or 0
end

--#include publish.lua

-- Whether a waiter's subscription has ended. PUBLISH also counts those who subscribe to patterns,
-- so its count is compared with that of a similar channel to which nobody subscribes by name.
local gone = {}
local function is_gone(channel)
  if gone[channel] == nil then
    local hearers = publish(channel, '')
    gone[channel] = hearers == 0 or hearers == publish(channel .. ':', '')
  end
  return gone[channel]
end

-- A request that ends in @ asks for the marker's PTTL and the fence counter.
local countdown, epoch
local function notify(channel, request, is_checked, lifetime)
  if not epoch then
    countdown = string.format('%.0f:', redis.call('PTTL', own_prefix .. 'marker'))
    epoch = redis.call('HGET', own_prefix .. 'marker', 'epoch') or ''
  end
  if is_checked then
    local counter = raise_for(request)
    request = request .. countdown .. (counter == 0 and '0' or string.format('%.0f', counter))
  end
  publish(channel, request .. string.format(' %.0f ', lifetime) .. epoch)
end

-- Grants the lock to the waiters at the head, as far as its holders allow, and tells all but the
-- caller. Returns whether a newcomer would have to wait behind one.
--
-- A grant is never taken back once its notice is out, whatever PUBLISH counts: a replica may pass
-- the notice on. So if a request ends in @, its waiter's subscription is checked first.
local function hand_on(key, caller)
  local queue, terms = queue_of(key)
  while true do
    local head = redis.call('ZRANGE', queue, '0', '0')[1]
    if not head then
      return false
    end
    local asked_at, ttl, request, channel = terms_of(terms, head)
    if asked_at and not take(key, head, ttl) then
      return true
    end
    leave(queue, terms, head)
    local granted = asked_at
    if granted and head ~= caller and channel ~= '' then
      local is_checked = string.sub(request, -1) == '@'
      if is_checked and is_gone(channel) then
        drop(key, head)
        granted = false
      else
        notify(channel, request, is_checked, now() - asked_at + ttl)
      end
    end
    if granted and not is_reader(head) then
      return true
    end
  end
end
