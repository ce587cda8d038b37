std = 'luajit'
max_line_length = 100
self = false
exclude_files = {'.venv', '.venv-windows'}

-- What `th` adds to the standard library.
read_globals = {
   'rawlen', 'include', 'import',
   table = {fields = {'pack', 'unpack'}},
   package = {fields = {'searchers'}},
}

-- Programs use the globals that Torch7's packages create; the library itself requires what it uses.
local program = {
   globals = {
      'torch', 'paths', 'sys', 'xlua', 'lfs', 'nn', 'nngraph', 'graph', 'optim', 'image',
      'mkltorch', 'mklnn', 'gnuplot', 'hdf5', 'csvigo', 'cutorch', 'cudnn', 'dok', 'path',
   },
   read_globals = {string = {fields = {'split'}}},
}
files['tests'], files['examples'], files['benchmarks'] = program, program, program

-- These cases probe globals and odd spellings on purpose.
files['tests/conformance'] = {ignore = {'1', '21', '5', '63'}}
