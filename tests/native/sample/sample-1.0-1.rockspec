package = 'sample'
version = '1.0-1'
source = {url = ''}
build = {type = 'cmake'}
