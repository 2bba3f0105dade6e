-- Asks the holders of locks that may linger to give them up.
-- KEYS: for each lock its key, and the key that its holder sets to say that it is in use.
-- ARGV: for each lock the holder's value, its channel, and the message.
-- Returns for each lock 0 if it is in use, and 1 if it may come free.
--#include publish.lua
local may_come_free = {}
for i = 1, #KEYS / 2 do
  local value, channel, message = unpack(ARGV, 3 * i - 2, 3 * i)
  local holder, in_use = unpack(redis.call('MGET', KEYS[2 * i - 1], KEYS[2 * i]))
  if not in_use then
    publish(channel, message)
  end
  may_come_free[i] = holder == value and in_use and 0 or 1
end
return may_come_free
