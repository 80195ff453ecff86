-- Run commands only for the partition's owner. All checks come before the first write, because a
-- script that fails keeps what it has written.
--
-- KEYS[1] is the shard's hash. ARGV is the owner's token; the number of commits that it expects, or
-- "" for any; then for each command its name, the index of its key, a count, and that many
-- arguments.
local owner = redis.call('HMGET', KEYS[1], 'token', 'commits')
if owner[1] ~= ARGV[1] or (ARGV[2] ~= '' and (owner[2] or '0') ~= ARGV[2]) then
    return 0
end
local at = 3
while at <= #ARGV do
    local last = at + 2 + tonumber(ARGV[at + 2])
    redis.call(ARGV[at], KEYS[tonumber(ARGV[at + 1])], unpack(ARGV, at + 3, last))
    at = last + 1
end
return 1
