-- Each step of a Desk, as one atomic script. tasks.py describes the keys.
-- KEYS are the project's hash, places, marks, expiries, and then the lanes.
-- ARGV is the step's name, the time, and then the step's own arguments.
local project, places, marks, expiries = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local now, GOLD = ARGV[2], 4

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

local function place(item)
    local lane, labels = string.match(redis.call('HGET', places, item) or '', '(%d+) (%d+)')
    return tonumber(lane), tonumber(labels)
end

local function has_room(item, labels, min_labels, most)
    local holders = range('ZLEXCOUNT', start('H', item))
    return holders < math.max(1, min_labels - labels) and holders <= (most or holders)
end

local steps = {}

function steps.load()
    local left, open = redis.call('HGET', project, 'tasks_left'), 0
    for lane = 0, GOLD - 1 do open = open + redis.call('EXISTS', KEYS[5 + lane]) end
    return left and {redis.call('ZCARD', expiries), left, open} or {}
end

-- The rank of the first item after a place, which may itself have left the lane since.
local function rank_after(key, score, item)
    local probe = item .. '\0\255'  -- no name is spelled so
    redis.call('ZADD', key, score, probe)
    local rank = redis.call('ZRANK', key, probe)
    redis.call('ZREM', key, probe)
    return rank
end

function steps.look(worker, min_labels, size, ...)
    local asked, stretches, given = {...}, {}, start('G', worker)
    min_labels, size = tonumber(min_labels), tonumber(size)
    for n = 1, #asked, 3 do
        local key, offers = KEYS[5 + tonumber(asked[n])], {}
        local from = asked[n + 2] == '' and 0 or rank_after(key, asked[n + 1], asked[n + 2])
        local page = redis.call('ZRANGE', key, from, from + size - 1, 'WITHSCORES')
        for at = 1, #page, 2 do
            if not has(given .. page[at]) then
                local _, labels = place(page[at])
                if min_labels == 0 or has_room(page[at], labels, min_labels) then
                    offers[#offers + 1] = {page[at], page[at + 1], labels}
                end
            end
        end
        local last = #page == 2 * size and {page[#page - 1], page[#page], 0} or {}
        stretches[#stretches + 1] = {offers, last}
    end
    return stretches
end

function steps.holding(worker)
    local found = under(start('M', worker))
    for n, item in ipairs(found) do found[n] = {item, place(item) == GOLD and 1 or 0} end
    return found
end

function steps.takers(item) return {under(start('V', item)), under(start('H', item))} end

function steps.claim(worker, item, min_labels, most, expires)
    local left = tonumber(redis.call('HGET', project, 'tasks_left') or '')
    if redis.call('HEXISTS', project, 'tasks_left') == 0 then return 1 end  -- it was deleted
    if left and left <= redis.call('ZCARD', expiries) then return 2 end
    if has(start('G', worker) .. item) then return 1 end
    if min_labels ~= '0' then
        local lane, labels = place(item)
        if not lane or lane == GOLD then return 1 end
        if not has_room(item, labels, tonumber(min_labels), tonumber(most)) then return 1 end
    end
    hold(worker, item, expires)
    return 0
end

function steps.release(worker, item)
    return has(start('P', item) .. worker) and 0 or drop(worker, item)
end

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
