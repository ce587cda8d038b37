local check = require 'check'
local dir, file, path = require 'pl.dir', require 'pl.file', require 'pl.path'
local utils = require 'pl.utils'

local function tree(...)
   local root = os.tmpname()
   os.remove(root)
   for _, name in ipairs{...} do
      assert(dir.makepath(path.dirname(path.join(root, name))))
      assert(file.write(path.join(root, name), name))
   end
   return root
end

local function link(target, name) assert(utils.execute(('ln -s %s %s'):format(target, name))) end

check.case('path takes names apart', function()
   check.equal({path.splitpath('a/b/c.tar.gz')}, {'a/b', 'c.tar.gz'})
   check.equal({path.splitpath('c')}, {'', 'c'})
   check.equal({path.splitext('a/c.tar.gz')}, {'a/c.tar', '.gz'})
   check.equal({path.splitext('a.d/c')}, {'a.d/c', ''})
   check.equal(path.common_prefix('/a/bc/d', '/a/be'), '/a')
   check.raises("argument 1 expected a 'string', got a 'nil'", path.exists)
end)

check.case('path puts names together', function()
   check.equal(path.join('a', 'b/', 'c'), 'a/b/c')
   check.equal(path.join('a', '/b'), '/b')
   check.equal(path.normpath('../a/./b//../c/'), '../a/c')
   check.equal(path.abspath('../x', '/a/b'), '/a/x')
   check.equal(path.abspath('/'), '/')
   check.equal(path.relpath('/a/x/y', '/a/b'), '../x/y')
   check.raises('argument 3 expected', path.join, 'a', 'b', 3)
end)

check.case('listings are sorted', function()
   local root = tree('b.txt', 'a.txt', 'c.png', 'sub/d.txt')
   local function relative(names) return names:map(path.relpath, root) end
   check.equal(relative(dir.getfiles(root, '*.txt')), {'a.txt', 'b.txt'})
   check.equal(relative(dir.getdirectories(root)), {'sub'})
   check.equal(relative(dir.getallfiles(root, '*.t?t')), {'a.txt', 'b.txt', 'sub/d.txt'})
   check.equal({path.isdir(root), path.isfile(root), path.getsize(root .. '/a.txt')},
      {true, false, 5})
   check.equal({dir.rmtree(root), path.exists(root)}, {true, false})
   check.raises('not a directory', dir.getfiles, root)
end)

check.unixCase('links neither trap a walk nor lead rmtree astray', function()
   local root, other = tree('a'), tree('precious')
   link(root, root .. '/loop')
   link(other, root .. '/out')
   check.equal(dir.getallfiles(root), {root .. '/a', root .. '/out/precious'})
   check.equal(dir.rmtree(root .. '/out/'), false)
   check.truthy(dir.rmtree(root))
   check.equal(file.read(other .. '/precious'), 'precious')
   dir.rmtree(other)
end)

check.case('files are copied and moved', function()
   local root = tree("it's", 'b', 'from/x/y')
   check.truthy(file.copy(root .. "/it's", root .. '/c'))
   check.equal({file.copy(root .. '/b', root .. '/c', false)},
      {false, 'cannot overwrite destination'})
   check.truthy(file.move(root .. '/c', root .. '/d'))
   check.equal({file.read(root .. '/d'), (file.read(root .. '/c'))}, {"it's"})
   check.truthy(dir.clonetree(root .. '/from', root .. '/to', file.copy))
   check.equal(file.read(root .. '/to/from/x/y'), 'from/x/y')
   dir.rmtree(root)
end)

check.unixCase('failures are returned, or raised on request', function()
   check.equal({file.write('/dev/full', 'x')}, {nil, '/dev/full: No space left on device'})
   utils.on_error('error')
   check.raises('No such file', file.read, 'missing')
   utils.on_error('default')
   check.equal({utils.executeex('echo a; echo b >&2; exit 3')}, {false, 3, 'a\n', 'b\n'})
end)

check.done()
