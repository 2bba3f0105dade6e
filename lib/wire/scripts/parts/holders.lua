-- An exclusive lock is a string. A shared one is a sorted set of values, scored by their expiry,
-- and this member tells it from a set that is someone else's data.
local our_set = 'redlock/1'

local clock
local function now()
  if not clock then
    local time = redis.call('TIME')
    clock = time[1] * 1000 + math.floor(time[2] / 1000)
  end
  return clock
end

local function is_reader(value)
  return string.sub(value, 1, 17) == 'redlock/1:shared '
end

-- How many holders a set has, after removing those that have expired; and whether that freed it.
local function count_holders(key)
  redis.call('ZREMRANGEBYSCORE', key, 1, now() - 1)
  local count = redis.call('ZCARD', key) - 1
  if count == 0 then
    redis.call('DEL', key)
  end
  return count, count == 0
end

local function readers(key)
  if redis.call('TYPE', key).ok ~= 'zset' or redis.call('ZSCORE', key, our_set) ~= '0' then
    return 0
  end
  return count_holders(key)
end

-- Never shortens a key's life: a holder's validity may rest on an earlier, longer ttl.
local function live_for(key, ttl)
  if redis.call('PTTL', key) < tonumber(ttl) then
    redis.call('PEXPIRE', key, ttl)
  end
end

-- Puts a value in a set of holders. A request that was delayed must not shorten what a later one
-- has renewed, so an expiry only grows.
local function add_holder(key, tag, value, ttl)
  local expiry = tonumber(redis.call('ZSCORE', key, value) or 0)
  redis.call('ZADD', key, 0, tag, math.max(expiry, now() + ttl), value)
  live_for(key, ttl)
end

-- Whether the value holds the lock. If so, it lives for at least the ttl.
local function keep(key, value, ttl)
  if is_reader(value) then
    local holds = readers(key) > 0 and redis.call('ZSCORE', key, value)
    if holds then
      add_holder(key, our_set, value, ttl)
    end
    return holds
  end
  if redis.call('MGET', key)[1] ~= value then
    return false
  end
  live_for(key, ttl)
  return true
end

-- Gives the value the lock if its holders allow that. It does not look at the queue.
local function take(key, value, ttl)
  if not is_reader(value) then
    return redis.call('SET', key, value, 'NX', 'PX', ttl) or
           (select(2, readers(key)) and redis.call('SET', key, value, 'NX', 'PX', ttl))
  end
  if readers(key) == 0 and redis.call('EXISTS', key) == 1 then
    return false
  end
  add_holder(key, our_set, value, ttl)
  return true
end

-- Whether the value held the lock.
local function drop(key, value)
  if not is_reader(value) then
    return redis.call('MGET', key)[1] == value and redis.call('DEL', key) == 1
  end
  local count = readers(key)
  local held = count > 0 and redis.call('ZREM', key, value) == 1
  if held and count == 1 then
    redis.call('DEL', key)
  end
  return held
end
