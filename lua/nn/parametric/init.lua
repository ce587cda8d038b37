-- Layers with parameters that are not convolutions, and the products and distances of vectors.
require 'nn.parametric.linear'
require 'nn.parametric.lookup'
require 'nn.parametric.batchnorm'
require 'nn.parametric.elementwise'
