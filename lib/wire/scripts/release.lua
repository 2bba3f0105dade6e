-- Takes each value out of its lock and its queue, and hands the lock on.
-- KEYS: the flag, then the locks. ARGV: a value for each lock.
-- Returns whether each value held its lock or, in the usual case that all did, a single number.
-- MGET reads a key of another type as missing.
local values, wanted = redis.call('MGET', unpack(KEYS)), ARGV
local usual = true
for i = 1, #wanted do
  usual = usual and values[i + 1] == wanted[i]
end
if usual and values[1] then
  local queues = {}
  for i = 1, #wanted do
    queues[i] = KEYS[i + 1] .. ':__redlock__:queue'
  end
  usual = redis.call('EXISTS', unpack(queues)) == 0
end
if usual then
  return redis.call('DEL', unpack(KEYS, 2))
end

--#include holders.lua
--#include queue.lua
local held = {}
for i = 1, #wanted do
  held[i] = drop(KEYS[i + 1], wanted[i]) and 1 or 0
  if values[1] then
    leave(KEYS[i + 1], wanted[i])
    hand_on(KEYS[i + 1])
  end
end
return held
