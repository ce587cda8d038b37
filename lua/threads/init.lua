-- The `threads` package. Calling it is the old spelling of `threads.Threads`.
local Threads = require 'threads.threads'
local locks = require 'threads.locks'

return setmetatable({
   Threads = Threads,
   Thread = require 'threads.thread',
   Queue = require 'threads.queue',
   Mutex = locks.Mutex,
   Condition = locks.Condition,
   safe = require 'threads.safe',
}, getmetatable(Threads))
