-- Counts a classifier's answers: `mat[target][prediction]`.
local tensor = require '_tensor'
local torch = require 'torch'
local errors = require '_host.errors'
local ipairs, type, tostring, concat, format = ipairs, type, tostring, table.concat, string.format
local ceil, floor, log10, max = math.ceil, math.floor, math.log10, math.max

local ConfusionMatrix = torch.class('optim.ConfusionMatrix')

local function fail(message, ...) errors.fail('optim.ConfusionMatrix: ' .. message, ...) end

---@param count integer|string[] the number of classes, or their names
---@param names? string[]
function ConfusionMatrix:__init(count, names)
   if type(count) == 'table' then count, names = #count, count end
   if type(count) ~= 'number' or count < 1 then
      fail('expected the number of classes or a list of their names, got %s', tostring(count))
   end
   self.nclasses, self.classes, self.mat = count, names or {}, torch.LongTensor(count, count)
   self.valids, self.unionvalids = torch.FloatTensor(count), torch.FloatTensor(count)
   ConfusionMatrix.zero(self)
   -- Torch7 needs these in a saved matrix.
   for _, key in ipairs{'_target', '_prediction', '_max'} do self[key] = torch.FloatTensor() end
   self._pred_idx, self._targ_idx = torch.LongTensor(), torch.LongTensor()
end

function ConfusionMatrix:zero()
   for _, key in ipairs{'mat', 'valids', 'unionvalids'} do self[key]:zero() end
   self.totalValid, self.averageValid = 0, 0
end

local function checkClass(self, class, role)
   if type(class) ~= 'number' or not (class >= 1 and class < self.nclasses + 1) then
      fail('the %s is %s, but the classes are 1 to %d', role, tostring(class), self.nclasses)
   end
end

-- A target of zero or less marks a sample to skip.
local function counts(self, prediction, target)
   if type(target) == 'number' and target <= 0 then return false end
   checkClass(self, target, 'target')
   checkClass(self, prediction, 'prediction')
   return true
end

function ConfusionMatrix:_add(prediction, target)
   if not counts(self, prediction, target) then return end
   local row, column = self.mat[floor(target)], floor(prediction)
   row[column] = row[column] + 1
end

local function checkDimensions(value, most, role)
   local dim = tensor.kindOf(value) and value:dim() or 0
   if dim < 1 or dim > most then
      fail('expected %s as the %s, got %s',
           most == 1 and 'a class or a vector' or 'a vector or a matrix', role,
           tensor.kindOf(value) and 'size ' .. value._layout.shape or torch.type(value))
   end
   return dim
end

-- Scores are compared as floats, as in Torch7, which decides near ties.
local function winners(scores, dim)
   local _, positions = scores:float():max(dim)
   return positions
end

local function classOf(value, role)
   if type(value) == 'number' then return value end
   return winners(value, checkDimensions(value, 1, role))[1]
end

local function classesOf(batch, role)
   if checkDimensions(batch, 2, role) == 1 then return batch end
   return (batch:size(2) == 1 and batch or winners(batch, 2)):select(2, 1)
end

---@param prediction number|Tensor a class, or a score for each
---@param target number|Tensor likewise
function ConfusionMatrix:add(prediction, target)
   self:_add(classOf(prediction, 'prediction'), classOf(target, 'target'))
end

---@param predictions Tensor a class for each sample, or a row of scores
---@param targets Tensor likewise
function ConfusionMatrix:batchAdd(predictions, targets)
   predictions, targets = classesOf(predictions, 'predictions'), classesOf(targets, 'targets')
   local size = targets:size(1)
   if predictions:size(1) ~= size then
      fail('size mismatch: %d predictions for %d targets', predictions:size(1), size)
   end
   for i = 1, size do counts(self, predictions[i], targets[i]) end
   for i = 1, size do ConfusionMatrix._add(self, predictions[i], targets[i]) end
end

---Computes the accuracies. Classes that were never a target are left out of the averages.
function ConfusionMatrix:updateValids()
   local mat, correct, seen, recall, overlap = self.mat, 0, 0, 0, 0
   local asTarget, asPrediction = mat:sum(2):view(-1), mat:sum(1):view(-1)
   for class = 1, self.nclasses do
      local hits = mat[class][class]
      self.valids[class] = hits / asTarget[class]
      self.unionvalids[class] = hits / (asTarget[class] + asPrediction[class] - hits)
      if asTarget[class] > 0 then
         correct, seen = correct + hits, seen + 1
         recall, overlap = recall + self.valids[class], overlap + self.unionvalids[class]
      end
   end
   self.totalValid = correct / asTarget:sum()
   self.averageValid, self.averageUnionValid = recall / seen, overlap / seen
end

---The rates of false rejection and false acceptance.
---@return Tensor rejections for each class, with -1 for those that were never a target
---@return Tensor acceptances likewise
---@return Tensor rejections for only the other classes
---@return Tensor acceptances likewise
function ConfusionMatrix:farFrr()
   local shares, seen = self.mat:double(), {}
   for class = 1, self.nclasses do
      local total = shares[class]:sum()
      if total > 0 then
         seen[#seen + 1] = class
         shares[class]:div(total)
      end
   end
   if #seen == 0 then fail('farFrr needs at least one sample') end
   local rejections = torch.Tensor(self.nclasses):fill(-1)
   local acceptances = rejections:clone()
   for _, class in ipairs(seen) do
      rejections[class], shares[class][class] = 1 - shares[class][class], 0
      acceptances[class] = shares:select(2, class):sum() / (#seen - 1)
   end
   seen = torch.LongTensor(seen)
   return rejections, acceptances, rejections:index(1, seen), acceptances:index(1, seen)
end

function ConfusionMatrix:__tostring__()
   self:updateValids()
   local names, lines = self.classes or {}, {'ConfusionMatrix:'}
   local cell = '%' .. max(8, 1 + ceil(log10(self.mat:max()))) .. 'd'
   for class, row in ipairs(self.mat:totable()) do
      for i, count in ipairs(row) do row[i] = format(cell, count) end
      lines[class + 1] = format('%s[%s]%s  %2.3f%% %s', class == 1 and '[' or ' ', concat(row),
                                class == self.nclasses and ']' or ' ', self.valids[class] * 100,
                                names[1] and format('\t[class: %s]', names[class] or '') or '')
   end
   return concat(lines, '\n') .. format(
      '\n + average row correct: %s%% \n + average rowUcol correct (VOC measure): %s%% \n'
      .. ' + global correct: %s%%',
      self.averageValid * 100, self.averageUnionValid * 100, self.totalValid * 100)
end

function ConfusionMatrix:render(...)
   return require('optim.confusionPicture')(self, ...)
end

return ConfusionMatrix
