-- Winograd's minimal filtering. For a tile d of inputs and a filter w, in one dimension,
--    outputs = output * ((filter * w) .* (input * d)),
-- where the three matrices evaluate and interpolate polynomials at a few points and at infinity.
local ipairs = ipairs

local matrices = {}

-- Exact in binary, and with under half the error of the customary 0, 1, -1, 2, -2.
local POINTS = {0, 0.625, -0.625, 1.5, -1.5}

---The side of a tile of inputs.
matrices.SIDE = #POINTS + 1

---@alias Matrix number[][]

-- The coefficients, lowest first, of the polynomial that is zero at every point but one.
local function vanishing(except)
   local coefficients = {1}
   for j, point in ipairs(POINTS) do
      if j ~= except then
         for i = #coefficients + 1, 1, -1 do
            coefficients[i] = (coefficients[i - 1] or 0) - point * (coefficients[i] or 0)
         end
      end
   end
   coefficients[matrices.SIDE] = coefficients[matrices.SIDE] or 0
   return coefficients
end

-- Row j evaluates a polynomial of `terms` terms at point j; the last takes its leading term.
local function evaluation(terms)
   local rows = {}
   for j = 1, matrices.SIDE do
      rows[j] = {}
      for i = 1, terms do
         rows[j][i] = POINTS[j] and POINTS[j] ^ (i - 1) or i == terms and 1 or 0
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
---@return table<'input'|'filter'|'output'|'gradOutput'|'gradFilter', Matrix>
function matrices.forFilter(taps)
   local input, filter = {}, evaluation(taps)
   for j = 1, matrices.SIDE do input[j] = vanishing(j) end
   for j, point in ipairs(POINTS) do
      for other, root in ipairs(POINTS) do
         for i = 1, other ~= j and taps or 0 do filter[j][i] = filter[j][i] / (point - root) end
      end
   end
   local gradOutput = evaluation(matrices.SIDE + 1 - taps)
   return {
      input = input, filter = filter, output = transposed(gradOutput),
      gradOutput = gradOutput, gradFilter = transposed(filter),
   }
end

return matrices
