-- Part of our `cv`.
return require 'cv'
