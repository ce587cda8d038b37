-- Help for what `torch.declare` does not describe. An entry is `form -- text`; an indented line
-- continues it, and ` | ` separates forms. `x` is a tensor and `s` a storage.
return [=[
torch.Tensor(sizes...) | torch.Tensor(table) | torch.Tensor(tensor) |
   torch.Tensor(storage, [offset, sizes, [strides]]) -- A new tensor: of the given sizes and not
   initialised, filled from a nested table, or sharing the memory of a tensor or storage.
torch.Storage([size]) | torch.Storage(table) | torch.Storage(storage, [offset, size]) |
   torch.Storage(path, [shared, size]) -- A flat block of elements: new, filled from a table, part
   of another storage, or mapped from a file.
torch.CmdLine() -- A parser of command-line options.
torch.File -- The parent class of files, which read and write numbers, strings and objects.
torch.DiskFile(path, [mode, quiet]) -- A file on disk. The mode is 'r', 'w' or 'rw'.
torch.MemoryFile([storage], [mode]) -- A file held in a CharStorage.
torch.PipeFile(command, [mode, quiet]) -- The output or the input of a shell command, as a file.
torch.Generator() -- A stream of random numbers of its own.
torch.Tester() -- Collects tests, runs them and reports on their assertions.
torch.TestSuite() -- A table of tests that refuses a name used twice.
torch.Timer() -- A stopwatch for real, user and system time.
torch.isatty(file) -- Whether a Lua file, such as io.stdout, is a terminal.
torch.tic() -- The time now, in seconds, for torch.toc.
torch.toc(start) -- The seconds since torch.tic gave start.
torch.class(name, [parent], [module]) -- Defines a class, and returns it and its parent. Calling
   the name makes an instance and runs its __init method.
torch.newmetatable(name, [parent, constructor, destructor, factory, module]) -- Defines a class
   with a constructor of your own.
torch.metatype(name, metatable) -- Names a metatable, so that its instances can be saved.
torch.getmetatable(name) -- The table of methods of a class.
torch.setmetatable(table, name) -- Makes a table an instance of a class.
torch.getconstructortable(name) -- What is called to make an instance of a class.
torch.factory(name) -- A function that makes an empty instance of a class.
torch.type(value) -- The name of a value's class, or else of its Lua type.
torch.typename(value) -- The name of a value's class; nothing if it has none.
torch.version(object) -- The version number of an object's class.
torch.isTypeOf(object, class) -- Whether an object is of a class or descends from it. The class
   may be a name, a pattern or a constructor.
torch.isTensor(value) | x:isTensor() -- Whether a value is a tensor.
torch.isStorage(value) -- Whether a value is a storage.
torch.isequal(a, b) -- Whether two values are the very same object.
torch.pointer(object) -- A number that identifies an object.
torch.pushudata(pointer, typename) -- An object for a C structure, of which it takes over one hold.
torch.getenv(object) -- The environment table of a function or object.
torch.setenv(object, table) -- Sets the environment table of a function or object.
torch.getdefaulttensortype() -- The name of the class that torch.Tensor stands for.
torch.setdefaulttensortype(name) -- Chooses the class that torch.Tensor stands for, such as
   'torch.FloatTensor'.
torch.getnumcores() -- How many cores this process may use.
torch.getnumthreads() -- How many threads an operation may use.
torch.setnumthreads(count) -- Sets how many threads an operation may use.
torch.updatethreadlocals() -- Applies the thread count to the calling thread.
torch.setheaptracking(enabled) -- Has no effect: the collector always knows of tensors' memory.
torch.include(package, file) -- Runs a file from the folder of a package.
torch.packageLuaPath([name]) -- The folder of a package.
torch.save(path, object, [format, referenced]) -- Writes any value to a .t7 file. The format is
   'binary', the default, or 'ascii'.
torch.load(path, [format, referenced]) -- Reads the value in a .t7 file.
torch.saveobj(path, object, [format]) -- Another name for torch.save.
torch.loadobj(path, [format]) -- Another name for torch.load.
torch.serialize(object, [format]) -- A value in the .t7 format, as a string.
torch.deserialize(text, [format]) -- The value that torch.serialize turned into a string.
torch.serializeToStorage(object, [format]) -- A value in the .t7 format, as a CharStorage.
torch.deserializeFromStorage(storage, [format]) -- The value that a CharStorage holds in the .t7
   format.
torch.seed([generator]) -- Seeds the random numbers unpredictably, and returns the seed.
torch.manualSeed([generator], seed) -- Seeds the random numbers, so that a run can be repeated.
torch.initialSeed([generator]) -- The seed that was last set.
torch.getRNGState([generator]) -- The state of the random numbers, as a ByteTensor.
torch.setRNGState([generator], state) -- Restores a state from torch.getRNGState.
torch.multinomialAliasSetup(weights, [state]) -- Prepares weights for torch.multinomialAlias.
torch.multinomialAlias(result, state) -- Fills a LongTensor with draws, each in constant time.
x:apply(f) -- Replaces each element v by f(v), unless that is nil.
x:map(y, f) -- Replaces each element by f of it and of the matching element of y.
x:map2(y, z, f) -- Replaces each element by f of it and of the matching elements of y and z.
x:byte() -- x as a ByteTensor: a copy, unless it is one already.
x:char() -- x as a CharTensor: a copy, unless it is one already.
x:short() -- x as a ShortTensor: a copy, unless it is one already.
x:int() -- x as an IntTensor: a copy, unless it is one already.
x:long() -- x as a LongTensor: a copy, unless it is one already.
x:half() -- x as a HalfTensor: a copy, unless it is one already.
x:float() -- x as a FloatTensor: a copy, unless it is one already.
x:double() -- x as a DoubleTensor: a copy, unless it is one already.
x:real() -- x as a tensor of the default type.
x:type([name]) -- The name of x's class; or, given a name, x converted to that class.
x:typeAs(y) -- x converted to the class of y.
x.new(...) -- The constructor of the class of x.
x:clone() -- A contiguous copy with memory of its own.
x:contiguous() -- x itself if its elements lie in order without gaps, and otherwise a copy.
x:copy(y) -- Copies the elements of y, of any type and shape, into x. Their counts must match.
x:set(y) | x:set(storage, [offset, sizes, [strides]]) -- Makes x a view of other memory.
x:resize(sizes...) -- Changes the sizes, growing the storage if need be. New elements are not
   initialised.
x:resizeAs(y) -- Gives x the sizes of y.
x:dim() -- The number of dimensions.
x:nDimension() -- The number of dimensions.
x:size([dim]) -- The size of one dimension, or all the sizes as a LongStorage.
x:stride([dim]) -- The step in memory along one dimension, or all the steps as a LongStorage.
x:nElement() -- The number of elements.
x:numel() | torch.numel(x) -- The number of elements.
x:elementSize() -- The bytes that one element takes.
x:storage() -- The storage that holds the elements.
x:storageOffset() -- The position of the first element in the storage, from 1.
x:isContiguous() -- Whether the elements lie in order without gaps.
x:isSameSizeAs(y) -- Whether x and y have the same sizes.
x:isSize(sizes) -- Whether x has the sizes in a LongStorage.
x:isSetTo(y) -- Whether x and y are the same view of the same storage.
x:narrow(dim, first, length) -- A view of length slices of dim, from first on.
x:select(dim, index) -- A view of one slice, with one dimension fewer.
x:sub(first1, last1, [first2, last2, ...]) -- A view of a range in each leading dimension.
   Negative positions count from the end.
x:t() -- A view of a matrix with its rows and columns swapped.
x:transpose(dim1, dim2) -- A view with two dimensions swapped.
x:permute(dims...) | torch.permute(x, dims...) -- A view with the dimensions in a new order.
x:unfold(dim, size, step) -- A view of sliding windows along dim, in a new last dimension.
x:view(sizes...) | torch.view([result], x, sizes...) -- A view of a contiguous tensor with other
   sizes. One of them may be -1, for whatever is left.
x:viewAs(y) | torch.viewAs([result], x, y) -- A view with the sizes of y.
x:expand(sizes...) | torch.expand([result], x, sizes...) -- A view that repeats the dimensions of
   size 1, without copying.
x:expandAs(y) | torch.expandAs([result], x, y) -- x expanded to the sizes of y.
x:repeatTensor(counts...) | torch.repeatTensor([result], x, counts...) -- A copy of x tiled so
   many times along each dimension.
x:squeeze([dim]) | torch.squeeze([result], x, [dim]) -- A view without the dimensions of size 1,
   or without dim if its size is 1.
x:split(size, [dim]) | torch.split([result], x, size, [dim]) -- A table of views, each of at most
   size slices of dim.
x:chunk(count, [dim]) | torch.chunk([result], x, count, [dim]) -- A table of at most count views
   that divide dim between them.
x:totable() | torch.totable(x) -- The elements as nested Lua tables.
x:data() | torch.data(x, [asNumber]) -- An FFI pointer to the first element.
x:cdata() | torch.cdata(x, [asNumber]) -- An FFI structure laid out as Torch7's THTensor.
x:retain() -- Adds a holder to its C structure, which then outlasts it.
x:free() -- Undoes `retain`.
x:read(file) -- Reads x from a torch.File, as torch.load does.
x:write(file) -- Writes x to a torch.File, as torch.save does.
s:size() -- The number of elements.
s:elementSize() -- The bytes that one element takes.
s:resize(size) -- Changes the number of elements, keeping those that fit.
s:fill(value) -- Sets every element.
s:copy(other) -- Copies the elements of a storage of any type and the same size.
s:totable() -- The elements as a Lua table.
s:string([text]) -- The bytes of a CharStorage or ByteStorage as a string; or sets them.
s:data() -- An FFI pointer to the first element.
]=]
