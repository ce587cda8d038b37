-- The loss functions.
require 'nn.criteria.elementwise'
require 'nn.criteria.likelihood'
require 'nn.criteria.squared'
require 'nn.criteria.margins'
require 'nn.criteria.pairs'
require 'nn.criteria.composite'
