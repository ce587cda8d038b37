-- Serialization that copies tensors.
return require('threads.codec')(false)
