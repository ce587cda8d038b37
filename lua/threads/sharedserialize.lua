-- Serialization that shares the memory of tensors.
return require('threads.codec')(true)
