-- `cunn`. Its work is in `_app.cuda.modules`, because `cutorch` alone is enough to move a network.
require 'cutorch'
require '_app.cuda.convnet'

return true
