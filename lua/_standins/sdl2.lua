-- Until April 2015 `threads` ran on SDL, and its manual had every program start SDL first.
local sys = require 'sys'
local unsupported = require '_standins._unsupported'

local sdl = unsupported.module('sdl2')

---@param subsystems integer only 0, which asks for no screen, sound or input
---@return integer status
function sdl.init(subsystems)
   if subsystems ~= 0 then unsupported.call('sdl2.init of a subsystem')() end
   return 0
end

function sdl.quit() end

---@return number id another in each thread
function sdl.threadID() return (tonumber(('%p'):format(sdl))) end

---@param milliseconds number
function sdl.delay(milliseconds) sys.sleep(milliseconds / 1000) end

return sdl
