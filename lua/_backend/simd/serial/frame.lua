-- What the driver of a serial kernel shares with its task.
local ffi = require 'ffi'
local target = require '_backend.simd.target'
local words = require '_backend.simd.words'

---@class SerialTask
---@field walks integer how many operands, from the first, move along the lane
---@field writes integer which operand; threads share its lanes unless those overlap
---@field room? integer the bytes of stack that it uses
---@field start? fun(code: Assembler, kind: Kind) before each lane
---@field step fun(code: Assembler, kind: Kind, left: Place) `left` is the number of elements from
---this one to the end of the lane
---@field finish? fun(code: Assembler, kind: Kind)

local frame = {}

---Three operands. In bytes, a step leads along a lane, a gap to the next lane of a run, and a leap
---from the end of a run to the next. `results` is the length of the second operand's lanes.
frame.Piece = ffi.typeof[[struct {
   int64_t start1, start2, start3, step1, step2, step3, gap1, gap2, gap3, leap1, leap2, leap3;
   int64_t runs, lanes, size, results, pitch;
}]]

local arguments, scratch, saved = target.arguments, target.scratch, target.saved
frame.field = words.places(frame.Piece, arguments[1])
frame.LANES, frame.LEFT = arguments[2], arguments[3]
---For each operand: its current element, its next lane, and its step.
frame.CURSORS = {unpack(scratch, 1, 3)}
frame.STARTS, frame.STEPS = {unpack(saved, 1, 3)}, {unpack(saved, 4, 6)}
---A task's own registers.
frame.OWN = {arguments[4], scratch[4], scratch[5]}

return frame
