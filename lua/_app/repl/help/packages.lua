-- Help for the small packages, in the format of `torch.lua`.
return [=[
paths.filep(path) | paths.dirp(path) -- Whether a file, or a folder, exists.
paths.basename(path, [suffix]) | paths.dirname(path) | paths.extname(path) -- A path's last part,
   its folder, or its extension.
paths.concat(parts...) -- Joins parts into an absolute path.
paths.cwd() | paths.execdir() -- The working folder, or that of the interpreter.
paths.dir(folder) -- A sorted list of a folder's names, with . and .. first.
paths.files(folder, [filter]) | paths.iterfiles(folder) | paths.iterdirs(folder) -- Iterates over a
   folder's names: all, only files, or only folders.
paths.mkdir(folder) | paths.rmdir(folder) -- Makes a folder with its parents, or removes an empty
   one.
paths.rmall(path, 'yes') -- Removes a file, or a folder with everything in it.
paths.tmpname() -- A name for a temporary file.
paths.thisfile([name, depth]) | paths.dofile(name, [depth]) -- The path of the calling script or of
   a file beside it; dofile runs that file.
paths.require(name) -- Loads a module.
paths.findprogram(names...) -- The path of the first of these programs that is on PATH.
paths.uname() | paths.is_mac() | paths.is_win() -- Which operating system this is.
paths.getregistryvalue(key, subkey, name) -- Torch7's reader of the Windows registry; not supported.
sys.clock() | sys.tic() | sys.toc([verbose]) -- The time in seconds; toc gives that since tic.
sys.sleep(seconds) | sys.usleep(microseconds) -- Waits.
sys.execute(command) | sys.fexecute(command, [format]) -- Runs a shell command, and returns its
   output.
sys.ls([names]) | sys.ll([names]) | sys.la([names]) | sys.lla([names]) -- The output of ls, with -l,
   -a or both.
sys.split(text, separator) -- A list of the parts of a string.
sys.isNaN(number) -- Whether a number is NaN.
sys.fpath() -- The folder and the name of the calling script.
sys.dirname(path) | sys.basename(path, [suffix]) | sys.concat(parts...) -- As in paths.
sys.filep(path) | sys.dirp(path) | sys.dir(folder) | sys.files(folder) -- As in paths.
sys.pwd() -- The working directory.
sys.uname() -- The name of the operating system.
xlua.progress(done, total) -- Draws a progress bar, with the time left.
xlua.formatTime(seconds) -- A duration as text.
xlua.OptionParser(usage) -- A parser of command-line options, with option{...} and parse().
xlua.Profiler([mode, verbose]) -- Named stopwatches, with start, lap and printAll.
xlua.unpack(arguments, name, description, rules...) |
   xlua.unpack_class(object, arguments, name, description, rules...) -- Reads ordered or named
   arguments by rules such as {arg = 'size', type = 'number', default = 3}.
xlua.usage(name, description, example, rules...) | xlua.usage_module(module, name, description) --
   The text that describes a function or a module.
xlua.print(values...) | xlua.table2string(table) -- Prints values, or gives a table as text.
xlua.log(path, [append]) -- Copies what is printed to a file.
xlua.error(message, [domain, usage]) -- Raises an error, with a usage text.
xlua.trycatch(try, catch) -- Calls try, and then catch if that fails.
xlua.require(name) | xlua.installed(name) -- Loads a package if it can, or says whether it is there.
xlua.envparams(defaults) -- Reads settings from environment variables.
xlua.who() | xlua.clear(name) | xlua.clearall() -- Lists globals, or removes one or all of yours.
nngraph.Node(data) -- A node of a network's graph, as nn.Tanh()(input) makes. nn.gModule(inputs,
   outputs) turns nodes into a module.
nngraph.annotateNodes() -- Names each node after the local variable that holds it.
nngraph.setDebug(isOn) -- Whether a graph that fails is drawn, with the failing node marked.
nngraph.display(network) -- Draws a gModule.
nngraph.nest(nodes...) -- A node whose output is a nested table of those of others.
graph.Graph() | graph.Node(data) | graph.Edge(from, to, [weight]) -- A directed graph, and its
   parts.
graph.dot(graph, [title, stem]) -- Draws a graph, such as net.fg, to stem.dot and stem.svg.
graph.graphvizFile(graph, algorithm, path) | graph.graphvizLayout(graph, algorithm) -- Has Graphviz
   write a drawing, or give the nodes' positions.
gnuplot.plot(curves...) -- Draws curves. Each is a tensor, or {[name], [x], y, [style]} with a style
   such as '-', '+' or '~'.
gnuplot.bar(values...) -- Draws bars.
gnuplot.hist(tensor, [bins, low, high]) | gnuplot.histc(tensor, [bins, low, high]) -- Draws a
   histogram; histc only counts.
gnuplot.imagesc(matrix, [palette]) -- Draws a matrix as colours.
gnuplot.splot(surfaces...) | gnuplot.scatter3(points...) -- Draws surfaces or points in 3-D.
gnuplot.title(text) | gnuplot.xlabel(text) | gnuplot.ylabel(text) | gnuplot.zlabel(text) -- Labels
   the figure or an axis.
gnuplot.axis(limits) -- Sets the limits, as {x1, x2, y1, y2}, or 'auto', 'equal' or 'image'.
gnuplot.grid(isOn) | gnuplot.logscale(isOn) -- Turns on the grid, or a logarithmic y axis.
gnuplot.movelegend(across, down) -- Places the legend, as with 'left', 'top'.
gnuplot.raw(commands) -- Obeys gnuplot's common set and unset commands.
gnuplot.figure([number]) -- Makes a figure, or returns to one.
gnuplot.pngfigure(path, [number]) | gnuplot.pdffigure(path, [number]) |
   gnuplot.svgfigure(path, [number]) | gnuplot.epsfigure(path, [number]) -- A figure in a file.
gnuplot.plotflush([number]) | gnuplot.figprint(path) -- Draws a figure now, or writes it to a file.
gnuplot.close([number]) | gnuplot.closeall() -- Finishes one figure, or all.
gnuplot.setterm(name) | gnuplot.setgnuplotexe(path) -- Accepted and ignored: matplotlib draws.
threads.Threads(count, [initialisers...]) -- A pool of Lua states. addjob(job, [onResult], ...)
   queues work, and synchronize() waits for it.
threads.Thread(code) -- Runs source text in a new thread.
threads.Mutex([id]) | threads.Condition([id]) -- A lock, or a condition to wait on. Another thread
   opens the same one by its id().
threads.Queue(size, serialization) -- A queue of jobs between threads.
threads.safe(f, [mutex]) -- A function that calls f under a lock.
tds.Hash([table]) | tds.hash([table]) -- A map that threads can share.
tds.Vec([values...]) | tds.vec([values...]) -- A list that threads can share.
tds.AtomicCounter() | tds.atomic_counter() -- A counter that threads can share: inc, get and set.
csvigo.load{path, separator, mode, header, verbose, skip} -- Reads a CSV file as strings. mode is
   'tidy' (columns by name; the default), 'raw' (rows), 'query' or 'large'.
csvigo.save{path, data, separator, mode, header, verbose} -- Writes a CSV file.
csvigo.File(path, mode, [separator]) -- A CSV file, read or written a row at a time.
hdf5.open(path, [mode]) -- An HDF5 file, with read(name):all(), write(name, tensor) and close().
   mode
   is 'r', 'r+', 'w', 'w-' or 'a' (the default).
hdf5.DataSetOptions() -- How to write a dataset: setChunked(sizes...) and setDeflate().
cjson.encode(value) | cjson.decode(text) -- Converts to and from JSON, whose null is cjson.null.
cjson.new() -- A copy of the module with settings of its own.
cjson.encode_max_depth([depth]) | cjson.decode_max_depth([depth]) -- The deepest nesting allowed.
cjson.encode_invalid_numbers([setting]) | cjson.decode_invalid_numbers([setting]) -- Whether NaN and
   infinities are allowed.
cjson.encode_number_precision([digits]) -- The significant digits written: 14 at first.
cjson.encode_sparse_array([convert, ratio, safe]) -- When a list with gaps becomes an object.
cjson.encode_keep_buffer([keep]) -- A setting that changes no result.
lfs.attributes(path, [name]) | lfs.symlinkattributes(path, [name]) -- The mode, size, times and so
   on of a file, or of a link itself.
lfs.currentdir() | lfs.chdir(path) -- Gets or changes the working folder.
lfs.dir(path) -- Iterates over a folder's names.
lfs.mkdir(path) | lfs.rmdir(path) -- Makes a folder, or removes an empty one.
lfs.link(target, path, [symbolic]) -- Makes a link.
lfs.touch(path, [access, modification]) -- Sets a file's times.
lfs.lock(file, mode, [start, length]) | lfs.unlock(file, [start, length]) | lfs.lock_dir(path) --
   Locks part of an open file, for 'r' or 'w', or a folder.
lfs.setmode(file, mode) -- Sets an open file to 'binary' or 'text'.
mklnn.convert(network, target) -- A network with mklnn's layers in place of nn's, or the reverse.
mklnn.freeze(network) | mklnn.unfreeze(network) -- Promises that the weights will not change, so
   that
   their prepared forms can be kept; or takes that back.
]=]
