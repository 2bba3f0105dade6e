-- KEYS[1] is the index of records and journals, which outlive max_ttl. A member is "r" and a
-- record's key, or "j" and the key of a name that has a journal. Its score is when that expires.
local void = '0 void 0 - 0 '

local function index(member, ttl)
  local expiry = tonumber(redis.call('ZSCORE', KEYS[1], member) or 0)
  redis.call('ZADD', KEYS[1], math.max(expiry, now() + ttl), member)
  redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now() - 1)
  live_for(KEYS[1], ttl)
end
