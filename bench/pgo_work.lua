-- pgo_work.lua PART SEED: a fixed amount of one kind of work, on data that follows from the seed.
-- It prints a checksum.
local parts = {}

local function random_words(count)
    local words = {}
    for i = 1, count do
        local letters = {}
        for j = 1, math.random(2, 9) do
            letters[j] = string.char(math.random(97, 122))
        end
        words[i] = table.concat(letters)
    end
    return words
end

function parts.arithmetic()
    local function ways(n)
        return n < 2 and 1 or ways(n - 1) + ways(n - 2)
    end
    local size, sum = 120, ways(31)
    local matrix = {}
    for row = 1, size do
        matrix[row] = {}
        for column = 1, size do
            matrix[row][column] = math.random(100) / 8
        end
    end
    for _ = 1, 12 do
        for row = 1, size do
            for column = 1, size do
                for k = 1, size do
                    sum = sum + matrix[row][k] * matrix[k][column]
                end
            end
        end
    end
    return sum
end

function parts.tables()
    local Node = {}
    Node.__index = Node
    function Node:size()
        return self.left and self.left:size() + self.right:size() + 1 or 1
    end
    local function tree(depth)
        return setmetatable(depth > 0 and { left = tree(depth - 1), right = tree(depth - 1) } or {}, Node)
    end
    local sum = 0
    for _ = 1, 40 do
        local numbers = {}
        for i = 1, 5000 do
            table.insert(numbers, math.random(i))
        end
        table.sort(numbers, function(a, b) return a > b end)
        sum = sum + numbers[1] + tree(13):size()
    end
    return sum
end

function parts.strings()
    local text, sum = table.concat(random_words(20000), " "), 0
    for _ = 1, 25 do
        local seen = {}
        for word in text:gmatch("%a+") do
            local key = word:sub(1, 3):upper()
            seen[key] = (seen[key] or 0) + 1
        end
        for key, count in pairs(seen) do
            sum = sum + #string.format("%s=%d", key, count)
        end
        sum = sum + #text:gsub("([aeiou])(%w)", "%2%1")
    end
    return sum
end

function parts.compiler()
    local lines, sum = {}, 0
    for i, word in ipairs(random_words(1000)) do
        lines[i] = ("function f_%s(a, b) local t = { a, x = '%s' } for i = 1, b do "
            .. "if i %% %d == 0 then a = a + t[1] * 2 else a = a .. t.x end end return a end"):format(word, word, i)
    end
    local source = table.concat(lines, "\n")
    for _ = 1, 100 do
        sum = sum + #string.dump(assert(load(source)))
    end
    return sum
end

math.randomseed(tonumber(arg[2]))
print(parts[arg[1]]())
