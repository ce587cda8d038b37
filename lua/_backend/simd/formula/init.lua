-- Formulas as generated vector code, with VML for their functions.
local ffi = require 'ffi'
local backlog = require '_tensor.backlog'
local generate = require '_host.generate'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local memory = require '_tensor.memory'
local overlap = require '_tensor.overlap'
local plannerOf = require '_backend.simd.formula.plans'
local reducers = require('_tensor.formula').reducers
local simd = require '_backend.simd'
local tensor = require '_tensor'
local prepend, POINT, tonumber = layouts.prepend, layouts.POINT, tonumber

local MAP = [[
return {
   name = 'simd',
   suits = function(t0 <<1,$inputs:, t@>>)
      local plan = planner(t0._layout <<1,$inputs:, t@._layout>>)
      return plan and inAnyOrder(t0 <<1,$inputs:, t@>>) and plan
   end,
   run = function(t0 <<1,$inputs:, t@>> <<1,$scalars:, s@>>, plan)
      <<0,$inputs:addresses[@] = place(t@) >>
      <<1,$scalars:scalars[@ * $spacing] = s@ >>
      launch(plan, addresses, $bytes, $mayJoin and backlog.isOpen <<0,$inputs: and admits(t@)>>)
      keep(nil <<0,$inputs:, t@>>)
   end,
}]]

local FOLD = [[
return {
   name = 'simd',
   suits = function(t0 <<1,$inputs:, t@>>)
      return (planner(expandedTotals(t0, t1) <<1,$inputs:, t@._layout>>))
   end,
   run = function(t0 <<1,$inputs:, t@>> <<1,$scalars:, s@>>, plan)
      <<1,$inputs:addresses[@] = place(t@) >>
      <<1,$scalars:scalars[@ * $spacing] = s@ >>
      local joins = $mayJoin and t0 and backlog.isOpen <<1,$inputs: and admits(t@)>>
      local total = reduce(plan, addresses, variant, t0, $bytes, joins)
      keep(nil <<1,$inputs:, t@>>)
      return total
   end,
}]]

local function launch(plan, addresses, bytes, joins)
   if joins and backlog.add(plan, addresses, bytes) then return end
   backlog.settle()
   simd.launch(plan, addresses)
end

-- Each group's total, seen once for every element of the group.
local function expandedTotals(result, input)
   local groups = result and result._layout.count or 1
   return (prepend(groups, 1, prepend(input._layout.count / groups, 0, POINT)))
end

local SCRATCH_TOTALS = 2 ^ 14
local scratches = lazy(function(kind) return memory.storage(kind, SCRATCH_TOTALS) end)

-- Joins each piece's own row of totals to the first's.
local function joinRows(combine, totals, count, last, spacing)
   for first = spacing, last, spacing do
      for i = 0, count - 1 do totals[i] = combine(totals[i], totals[first + i]) end
   end
end

-- A formula's numbers are doubles, which do not hold the largest integer.
local function start(totals, identity, copy)
   if totals._kind.floating then return copy.fill(totals, identity) end
   local data = tensor.pointer(totals)
   for i = 0, totals._layout.count - 1 do data[i] = identity end
   return totals
end

-- Runs a reduction whose other arguments are in place.
local function reduce(plan, addresses, variant, result, bytes, joins)
   local rule, spacing, kind = reducers[variant.reducer], plan.totalSpacing, variant.resultKind
   local scratch, identity = scratches[kind], kind.integer and rule.integerIdentity or rule.identity
   if result and result._layout.count > 1 then
      local layout = result._layout.packed
      local totals = layout.count <= SCRATCH_TOTALS and tensor.wrap(kind, scratch, 0, layout)
         or tensor.blank(kind, layout)
      local last = (plan.pieces - 1) * spacing
      local all = last > 0 and tensor.view(totals, layouts.of(last + layout.count)) or totals
      addresses[0] = tensor.place(start(all, identity, variant.copy))
      launch(plan, addresses, bytes, joins and last == 0 and backlog.isOpen and backlog.admits(all))
      if last > 0 then joinRows(rule.combine, scratch._data, layout.count, last, spacing) end
      variant.copy.into(result, totals)
      return
   end
   backlog.settle()
   local totals = scratch._data
   addresses[0], totals[0] = scratch._address, identity
   for piece = 1, plan.pieces - 1 do totals[piece * spacing] = identity end
   simd.launch(plan, addresses)
   local total = totals[0]
   for piece = 1, plan.pieces - 1 do total = rule.combine(total, totals[piece * spacing]) end
   if not result then return (tonumber(total)) end
   tensor.pointer(result)[0] = result._kind.floating and tonumber(total) or total
end

---@return fun(variant: Variant): BackEnd?
local function from(template)
   return function(variant)
      local planner, program, kind = plannerOf(variant), variant.program, variant.kind
      if not planner then return nil end
      -- A kernel's arguments are the operands' addresses, then the scalars, a word each.
      local addresses = ffi.new('int64_t[?]', 1 + program.inputs + program.scalars)
      return generate.run('simd formula', template, {
         planner = planner, variant = variant, inAnyOrder = overlap.inAnyOrder[program.inputs],
         addresses = addresses, scalars = ffi.cast(kind.pointer, addresses + program.inputs),
         place = tensor.place, keep = tensor.keep, launch = launch, reduce = reduce,
         expandedTotals = expandedTotals, backlog = backlog, admits = backlog.admits,
      }, {
         inputs = program.inputs, scalars = program.scalars, spacing = 8 / kind.bytes,
         bytes = ffi.sizeof(addresses), mayJoin = tostring(program.inputs < backlog.MOST_OPERANDS),
      })
   end
end

return {map = from(MAP), fold = from(FOLD)}
