-- Random numbers, in the streams that Torch7 gives for the same seed.
require 'torch.random.generator'
require 'torch.random.distributions'
require 'torch.random.multinomial'
