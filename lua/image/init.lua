-- Pictures as tensors: planes x height x width, or height x width.
require 'torch'
require 'xlua'
require 'dok'

require 'image.files'
require 'image.geometry'
require 'image.warps'
require 'image.colour'
require 'image.palettes'
require 'image.filters'
require 'image.drawing'
require 'image.display'
require 'image.samples'
require 'image.entries'

_G.image = require 'image.namespace'
return _G.image
