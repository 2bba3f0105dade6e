-- Records the fences of locks that the commands before it have asked for.
-- KEYS: the waiting flag and the fence counters. ARGV: a counter's field and a token for each lock.
--#include fence.lua
return raise(ARGV)
