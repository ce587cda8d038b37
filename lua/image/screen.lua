-- Windows without a screen: each is a file, which `bridges/screen/frames.py` keeps up to date.
local exit = require '_host.exit'
local frames = require('_host.python').module 'bridges.screen.frames'

local screen = {}
local flushes = false

---The file of a new window. It is made when the first frame is offered.
---@param suffix? string '.png' by default
---@return userdata feed
function screen.feed(suffix)
   if not flushes then exit.register(frames.flush) end
   flushes = true
   return frames.new(suffix or '.png')
end

---Says where a window's file is, given the result of offering a frame.
---@param output file*
---@param title any
---@param path string? nil unless the file is new
function screen.announce(output, title, path)
   if path then output:write(tostring(title), ': ', path, '\n') end
end

return screen
