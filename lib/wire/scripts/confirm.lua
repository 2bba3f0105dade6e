-- As take.lua, for locks that the caller already holds.
--#include holders.lua
--#include fence.lua
--#include fenced_grants.lua
return fenced_grants(keep)
