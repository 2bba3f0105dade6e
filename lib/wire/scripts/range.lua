-- Returns the time, and then each member and score of the sorted set KEYS[1] between two ranks.
--#include holders.lua
return {string.format('%.0f', now()),
        unpack(redis.call('ZRANGE', KEYS[1], ARGV[1], ARGV[2], 'WITHSCORES'))}
