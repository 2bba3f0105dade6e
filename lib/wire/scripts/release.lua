-- Takes each value out of its lock and its queue, and hands the lock on.
-- KEYS: the waiting flag, the locks, and perhaps the keys of their queues.
-- ARGV: a value for each lock.
-- Returns whether each value held its lock, plus 2 if it may have waiters and the queues' keys are
-- missing. In the usual case that all held and none has waiters, it returns a single number, which
-- is negative if other locks have.
-- MGET reads a key of another type as missing.
local wanted = ARGV
local values, has_queues = redis.call('MGET', unpack(KEYS, 1, #wanted + 1)), #KEYS > #wanted + 1
local usual = has_queues or not values[1]
for i = 1, #wanted do
  usual = usual and values[i + 1] == wanted[i]
end
if usual and values[1] then
  usual = redis.call('EXISTS', unpack(KEYS, #wanted + 4)) == 0
end
if usual then
  return redis.call('DEL', unpack(KEYS, 2, #wanted + 1)) * (values[1] and -1 or 1)
end

--#include holders.lua
--#include fence.lua
--#include queue.lua
local held, freed = {}, {}
for i = 1, #wanted do
  if values[i + 1] == wanted[i] then
    held[i], freed[#freed + 1] = 1, KEYS[i + 1]
  end
end
if freed[1] then
  redis.call('DEL', unpack(freed))
end
for i = 1, #wanted do
  local key = KEYS[i + 1]
  -- A value that had the lock has left the queue. Any other may have been handed it just now.
  local may_be_queued = not held[i]
  held[i] = held[i] or drop(key, wanted[i]) and 1 or 0
  if values[1] and has_queues then
    if may_be_queued then
      local queue, terms = queue_of(key)
      leave(queue, terms, wanted[i])
    end
    hand_on(key)
  elseif values[1] then
    held[i] = held[i] + 2
  end
end
return held
