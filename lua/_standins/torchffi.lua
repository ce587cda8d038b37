-- This package added `torch.data`, which later became a part of torch.
require 'torch'
