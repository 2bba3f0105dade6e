-- In a cluster, PUBLISH would go to every node.
local function publish(channel, message)
  local in_shard = string.find(channel, '__redlock__:shard-notices:', 1, true)
  return redis.pcall(in_shard and 'SPUBLISH' or 'PUBLISH', channel, message)
end
