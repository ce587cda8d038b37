-- Exercises every kind of call and loop, and returns what each part computed.
-- Each dump beside this file comes from running, in this folder and under the LuaJIT it names:
--    luajit -e "io.write(string.dump(loadfile('program.lua')))" > NAME.ljbc
-- with `true` as a second argument of `string.dump` for a stripped one. Remake them after any edit.
local results = {}

local function list(...)
   local words = {}
   for index = 1, select('#', ...) do words[index] = tostring((select(index, ...))) end
   return table.concat(words, ',')
end
local function pass(...) return ... end
local function three() return 1, 2, 3 end

results.nested = list('a', pass('b', nil, pass(pass(), pass('c', three()))))
results.truncated = list((three()), three(), (pass()))
results.varargs = (function(first, ...)
   local second, third = ...
   return list(first, second, third, #{0, ...}, pass(9, ...))
end)(5, 6, 7, 8)
results.chosen = list((results.none or pass)(results.none and 1 or 2, results.none or 3))

local function countdown(n, ...)
   if n == 0 then return list('end', pass(...)) end
   local function step() return n - 1 end
   return countdown(step(), n, ...)
end
results.tail = countdown(4)

local Account = {}
Account.__index = Account
function Account:add(...)
   for _, amount in ipairs{...} do self.total = self.total + amount end
   return self
end
results.methods = setmetatable({total = 0}, Account):add(three()):add():add(10, pass(20)).total

local function upTo(limit, previous)
   if previous < limit then return previous + 1, previous * previous end
end
local getters, sum = {}, 0
for index, square in upTo, 3, 0 do getters[index] = function() return index + square end end
for index = 4, 8, 2 do getters[#getters + 1] = function() return index end end
for key, getter in pairs(getters) do sum = sum + key * getter() end
results.closures = sum

local sized = setmetatable({}, {__len = function() return 7 end})
local size = sized
size = #size
results.lengths = list(size, #'four', #(results.none or sized), 2 ^ #sized, (#sized) ^ 2, -#{1, 2})

local hot, length = 0, 0
for index = 1, 2000 do
   length = #sized + length % 2
   if index % 3 == 0 then goto continue end
   hot = hot + math.max(length, pass(index % 11, pass(#'ab')))
   ::continue::
end
repeat
   hot = hot - 1
until hot % 10 == 0
results.hot = hot

local template = {1.5, 'x', true, key = -2, computed = three(), [0.5] = 1e300}
results.constants = list(template[1], template.key, template.computed, 5LL, 2i, 2 ^ 40, -70000)
results.coroutine = list(coroutine.wrap(function(...) coroutine.yield(pass(0, ...)) end)(three()))

local function failing(argument)
   local missing = pass(nil, #argument)
   return missing.field
end

return results, failing
