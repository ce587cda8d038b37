-- Temporal, spatial and volumetric layers.
require 'nn.spatial.convolution'
require 'nn.spatial.transposed'
require 'nn.spatial.pooling'
