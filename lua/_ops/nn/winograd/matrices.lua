-- Winograd's minimal filtering. For a tile d of inputs and a filter w, in one dimension,
--    outputs = output * ((filter * w) .* (input * d)),
-- where the three matrices evaluate and interpolate polynomials at a few points and at infinity.
local ipairs = ipairs

local matrices = {}

-- For each side of a tile. They are exact in binary, and those for 6 have under half the error of
-- the customary 0, 1, -1, 2, -2.
local POINTS = {
   [4] = {0, 1, -1}, [5] = {0, 1, -1, 0.5}, [6] = {0, 0.625, -0.625, 1.5, -1.5},
   [8] = {0, 0.5, -0.5, 1, -1, 2, -2},
}

---@alias Matrix number[][]

-- The coefficients, lowest first, of the polynomial that is zero at every point but one.
local function vanishing(points, except)
   local coefficients = {1}
   for j, point in ipairs(points) do
      if j ~= except then
         for i = #coefficients + 1, 1, -1 do
            coefficients[i] = (coefficients[i - 1] or 0) - point * (coefficients[i] or 0)
         end
      end
   end
   coefficients[#points + 1] = coefficients[#points + 1] or 0
   return coefficients
end

-- Row j evaluates a polynomial of `terms` terms at point j; the last takes its leading term.
local function evaluation(points, terms)
   local rows = {}
   for j = 1, #points + 1 do
      rows[j] = {}
      for i = 1, terms do
         rows[j][i] = points[j] and points[j] ^ (i - 1) or i == terms and 1 or 0
      end
   end
   return rows
end

local function transposed(matrix)
   local rows = {}
   for i = 1, #matrix[1] do
      rows[i] = {}
      for j, row in ipairs(matrix) do rows[i][j] = row[i] end
   end
   return rows
end

---The transforms for filters of `taps` taps. Those of the gradients are the transposes.
---@param taps integer
---@param side integer of a tile of inputs: 4, 5, 6 or 8
---@return table<'input'|'filter'|'output'|'gradOutput'|'gradFilter', Matrix>
function matrices.forFilter(taps, side)
   local points = POINTS[side]
   local input, filter = {}, evaluation(points, taps)
   for j = 1, #points + 1 do input[j] = vanishing(points, j) end
   for j, point in ipairs(points) do
      for other, root in ipairs(points) do
         for i = 1, other ~= j and taps or 0 do filter[j][i] = filter[j][i] / (point - root) end
      end
   end
   local gradOutput = evaluation(points, side + 1 - taps)
   return {
      input = input, filter = filter, output = transposed(gradOutput),
      gradOutput = gradOutput, gradFilter = transposed(filter),
   }
end

return matrices
