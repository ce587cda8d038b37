local check = require 'check'
require 'optim'

local function filled()
   local confusion = optim.ConfusionMatrix{'cat', 'dog', 'eel'}
   confusion:batchAdd(torch.Tensor{{2, 1, 0}, {0, 3, 1}, {5, 4, 0}}, torch.LongTensor{1, 2, 0})
   confusion:add(torch.Tensor{9, 1, 1}, torch.Tensor{0, 1, 0})
   confusion:add(1, 1)
   return confusion
end

check.case('a confusion matrix counts, scores and prints', function()
   local confusion = filled()
   check.equal(confusion.mat, {{2, 0, 0}, {1, 1, 0}, {0, 0, 0}})
   check.equal(tostring(confusion), table.concat({
      'ConfusionMatrix:',
      '[[       2       0       0]   100.000% \t[class: cat]',
      ' [       1       1       0]   50.000% \t[class: dog]',
      ' [       0       0       0]]  nan% \t[class: eel]',
      ' + average row correct: 75% ',
      ' + average rowUcol correct (VOC measure): 58.333334326744% ',
      ' + global correct: 75%',
   }, '\n'))
   check.equal({confusion:farFrr()}, {{0, 0.5, -1}, {0.5, 0, -1}, {0, 0.5}, {0.5, 0}})
end)

check.case('a batch with an unknown class counts nothing', function()
   local confusion = filled()
   check.raises('the prediction is 4, but the classes are 1 to 3',
                confusion.batchAdd, confusion, torch.Tensor{1, 4}, torch.Tensor{1, 1})
   check.equal(confusion.mat, filled().mat)
end)

local function withLogger(body)
   local folder = os.tmpname()
   os.remove(folder)
   local path = folder .. '/new/run.log'
   body(optim.Logger(path))
   local text = io.open(path):read('*a')
   for _, leftover in ipairs{path, folder .. '/new', folder} do os.remove(leftover) end
   return text
end

check.case('a logger writes columns, and refuses a bad row whole', function()
   check.equal(withLogger(function(logger)
      logger:add{train = 1.5, test = 'none'}
      check.raises('can only log numbers and strings', logger.add, logger, {test = 1, train = {}})
      check.raises('there is no series other', logger.add, logger, {other = 1})
   end), 'test\ttrain\t\nnone\t 1.5000e+00\t\n')
end)

check.case('a logger hands its series to gnuplot', function()
   local plotted = {}
   package.loaded.gnuplot = setmetatable({}, {__index = function(_, name)
      return function(curves) if name == 'plot' then table.insert(plotted, curves) end end
   end})
   withLogger(function(logger)
      logger:setNames{'loss', 'error'}:style{'-', '+'}
      logger:add{1, 2}
      logger:add{3, 4}
      logger:display(false)
      logger:plot('error')
   end)
   check.equal(plotted, {{{'error', {2, 4}, '+'}}})
end)

check.done()
