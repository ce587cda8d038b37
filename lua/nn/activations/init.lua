-- Activations, and the other layers that work element by element.
require 'nn.activations.pointwise'
require 'nn.activations.constants'
require 'nn.activations.softmax'
require 'nn.activations.rectifiers'
require 'nn.activations.regularisers'
