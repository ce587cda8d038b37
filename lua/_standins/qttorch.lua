-- Part of our `qt`.
return require 'qt'
