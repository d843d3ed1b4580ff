-- chores.lua SECONDS: sorts, matches, formats, raises errors and resumes coroutines for so long.
local function words(count)
    return coroutine.wrap(function()
        for number = 1, count do
            coroutine.yield(string.format("%s%08.3f", ("ab"):rep(number % 7), math.sin(number)))
        end
    end)
end

while os.clock() < tonumber(arg[1]) do
    local all = {}
    for word in words(2000) do
        all[#all + 1] = word:gsub("%d+", function(digits) return #digits end)
        pcall(error, word)
    end
    table.sort(all, function(left, right) return left:upper() < right:upper() end)
    load("return '" .. table.concat(all) .. "'")()
end
