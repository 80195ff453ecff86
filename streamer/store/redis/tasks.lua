-- Each method of TaskQueues, as one atomic script. tasks.py describes the keys.
-- KEYS are the project's hash, places, marks, expiries, and then the lanes.
-- ARGV is the step's name, the time, and then the step's own arguments.
local project, places, marks, expiries = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local now, GOLD = ARGV[2], 4
local RESERVED, GONE, SPENT, BUSY = 0, 1, 2, 3

local function start(mark, name) return mark .. #name .. ':' .. name end

local function range(command, from)
    return redis.call(command, marks, '[' .. from, '(' .. from .. '\255')
end

local function under(from)
    local found = range('ZRANGEBYLEX', from)
    for n = 1, #found do found[n] = string.sub(found[n], #from + 1) end
    return found
end

local function has(member) return redis.call('ZSCORE', marks, member) end

local function hold(worker, item, expires)
    local held = start('H', item) .. worker
    redis.call('ZADD', marks, 0, held, 0, start('M', worker) .. item, 0, start('G', worker) .. item)
    redis.call('ZADD', expiries, expires, held)
end

local function drop(worker, item)
    local held = start('H', item) .. worker
    redis.call('ZREM', marks, held, start('M', worker) .. item, start('P', item) .. worker)
    return redis.call('ZREM', expiries, held)
end

local function entry(item)
    local lane, labels = string.match(redis.call('HGET', places, item) or '', '(%d+) (%d+)')
    return tonumber(lane), tonumber(labels)
end

local function has_room(item, labels, min_labels, max_holders)
    local holders = range('ZLEXCOUNT', start('H', item))
    return holders < math.max(1, min_labels - labels) and holders <= (max_holders or holders)
end

local steps = {}

function steps.state()
    local left, open = redis.call('HGET', project, 'tasks_left'), 0
    for lane = 0, #KEYS - 5 do
        if lane ~= GOLD then open = open + redis.call('EXISTS', KEYS[5 + lane]) end
    end
    return left and {redis.call('ZCARD', expiries), left, open} or {}
end

-- The rank of the first item after an entry, which may itself have left the lane since.
local function rank_after(key, score, item)
    local probe = item .. '\0\255'  -- no name is spelled so
    redis.call('ZADD', key, score, probe)
    local rank = redis.call('ZRANK', key, probe)
    redis.call('ZREM', key, probe)
    return rank
end

function steps.scan(worker, min_labels, size, ...)
    local asked, pages, given = {...}, {}, start('G', worker)
    min_labels, size = tonumber(min_labels), tonumber(size)
    for n = 1, #asked, 3 do
        local key, free = KEYS[5 + tonumber(asked[n])], {}
        local from = asked[n + 2] == '' and 0 or rank_after(key, asked[n + 1], asked[n + 2])
        local page = redis.call('ZRANGE', key, from, from + size - 1, 'WITHSCORES')
        for at = 1, #page, 2 do
            if not has(given .. page[at]) then
                local _, labels = entry(page[at])
                if min_labels == 0 or has_room(page[at], labels, min_labels) then
                    free[#free + 1] = {page[at], page[at + 1], labels}
                end
            end
        end
        local last = #page == 2 * size and {page[#page - 1], page[#page], 0} or {}
        pages[#pages + 1] = {free, last}
    end
    return pages
end

local function is_sent(worker, item) return has(start('P', item) .. worker) end

function steps.reservations(worker)
    local found = under(start('M', worker))
    for n, item in ipairs(found) do
        local expires = redis.call('ZSCORE', expiries, start('H', item) .. worker)
        found[n] = {item, entry(item) or -1, expires, is_sent(worker, item) and 1 or 0}
    end
    return found
end

function steps.workers_on(item) return {under(start('V', item)), under(start('H', item))} end

function steps.claim(worker, item, min_labels, max_holders, expires, more)
    for _, held in ipairs(more == '0' and under(start('M', worker)) or {}) do
        if not is_sent(worker, held) then return BUSY end
    end
    local left = tonumber(redis.call('HGET', project, 'tasks_left') or '')
    if left and left <= redis.call('ZCARD', expiries) then return SPENT end
    local lane, labels = entry(item)
    if not lane or has(start('G', worker) .. item) then return GONE end
    if min_labels ~= '0' then
        if lane == GOLD then return GONE end
        if not has_room(item, labels, tonumber(min_labels), tonumber(max_holders)) then return GONE end
    end
    hold(worker, item, expires)
    return RESERVED
end

function steps.release(worker, item) return is_sent(worker, item) and 0 or drop(worker, item) end

function steps.expect(expires, ...)
    local names = {...}
    if redis.call('HEXISTS', project, 'tasks_left') == 0 then return 0 end
    for n = 1, #names, 2 do
        local item, worker = names[n], names[n + 1]
        if not (has(start('V', item) .. worker) or has(start('S', item) .. worker)) then
            hold(worker, item, expires)
            redis.call('ZADD', marks, 0, start('P', item) .. worker)
        end
    end
    return 1
end

if now ~= '' then
    for _, held in ipairs(redis.call('ZRANGEBYSCORE', expiries, '-inf', now)) do
        local size, at = string.match(held, '^H(%d+):()')
        drop(string.sub(held, at + size), string.sub(held, at, at + size - 1))
    end
end
return steps[ARGV[1]](unpack(ARGV, 3))
