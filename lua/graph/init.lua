-- The `graph` package: directed graphs, their traversal and their drawing.
require 'graph.Node'
require 'graph.Graph'
require 'graph.graphviz'

return require 'graph.namespace'
