local check = require 'check'
local lfs = require 'lfs'

local function collect(...)
   local names = {}
   for name in ... do names[#names + 1] = name end
   return names
end

local isWindows = paths.is_win() ~= nil

local function inFreshFolder(name, body, case)
   (case or check.case)(name, function()
      local home, folder = paths.cwd(), paths.tmpname()
      assert(paths.mkdir(folder .. '/a/b') and lfs.chdir(folder))
      io.open('a/f.txt', 'w'):write('12345'):close()
      body()
      assert(lfs.chdir(home) and paths.rmall(folder, 'yes'))
   end)
end

check.case('names come apart as in Torch7', function()
   for name, parts in pairs{
      ['a/b.tar.gz'] = {'a', 'b.tar.gz', 'gz'}, ['a/b//'] = {'a', 'b'}, ['a//b'] = {'a/', 'b'},
      ['/'] = {'/', ''}, ['//a'] = {'/', 'a'}, [''] = {'.', ''}, ['a.b/c'] = {'a.b', 'c', 'b/c'},
   } do
      check.equal({paths.dirname(name), paths.basename(name), paths.extname(name)}, parts, name)
   end
   check.equal({paths.basename('a.txt', '.txt'), paths.basename('atxt', 'txt')}, {'a', 'atxt'})
   local drive = paths.cwd():match('^%a:') or ''
   check.equal(paths.concat('x', '/a', '../..', './b/', 3), drive .. '/b/3')
   check.equal(paths.concat('x'), paths.cwd() .. '/x')
   check.raises("bad argument #1 to 'filep' (string expected, got nil)", paths.filep)
end)

check.case('a file knows where it is', function()
   local folder, name = sys.fpath()
   check.equal({paths.thisfile(), paths.thisfile('x')}, {folder .. '/' .. name, folder .. '/x'})
   check.equal(name, 'files_test.lua')
   local shell = isWindows and 'cmd' or 'sh'
   check.equal(paths.basename(paths.findprogram('no such program', shell), 'exe'), shell)
end)

inFreshFolder('listing', function()
   check.equal(paths.dir('a'), {'.', '..', 'b', 'f.txt'})
   check.equal(collect(lfs.dir('a')), paths.dir('a'))
   check.equal({collect(paths.iterdirs('a')), collect(paths.iterfiles('a')),
      collect(paths.files('a', 'txt$')), collect(paths.files('absent'))},
      {{'b'}, {'f.txt'}, {'f.txt'}, {}})
   check.raises('cannot open absent: No such file', lfs.dir, 'absent')
   local _, listing = lfs.dir('a')
   listing:close()
   check.raises('closed', listing.next, listing)
end)

inFreshFolder('failures are returned', function()
   check.equal({paths.mkdir('a')}, {nil, 'a: File exists', 17})
   check.equal({lfs.rmdir('a')}, {nil, 'Directory not empty', isWindows and 41 or 39})
   check.equal({lfs.attributes('x')},
      {nil, "cannot obtain information from file 'x': No such file or directory", 2})
   check.equal({lfs.chdir('x')},
      {nil, "Unable to change working directory to 'x'\nNo such file or directory\n"})
   check.equal({paths.rmall('a')}, {nil, "missing second argument ('yes')"})
end)

inFreshFolder('attributes', function()
   assert(os.execute('chmod 640 a/f.txt') and lfs.touch('a/f.txt', 100, 200))
   assert(lfs.link('a/f.txt', 'hard') and lfs.link('a/f.txt', 'soft', true))
   local found = lfs.attributes('soft')
   check.equal({found.mode, found.size, found.permissions, found.access, found.modification,
      found.nlink}, {'file', 5, 'rw-r-----', 100, 200, 2})
   check.equal({lfs.symlinkattributes('soft', 'mode'), lfs.symlinkattributes('soft').target},
      {'link', 'a/f.txt'})
   check.raises("invalid attribute name 'colour'", lfs.attributes, 'a', 'colour')
end, check.unixCase)

inFreshFolder('rmall does not follow links', function()
   assert(lfs.mkdir('doomed') and lfs.link('../a', 'doomed/link', true))
   assert(lfs.link('nowhere', 'doomed/dangling', true))
   check.truthy(paths.rmall('doomed', 'yes'))
   check.equal({paths.dirp('doomed'), paths.filep('a/f.txt')}, {false, true})
end, check.unixCase)

inFreshFolder('locks', function()
   local lock = lfs.lock_dir('a')
   check.equal({lfs.lock_dir('a')}, {nil, 'File exists', 17})
   lock:free()
   check.equal(lfs.symlinkattributes('a/lockfile.lfs'), nil)
   local file = io.open('a/f.txt')
   check.equal({lfs.lock(file, 'r'), lfs.unlock(file)}, {true, true})
   if not isWindows then check.equal({lfs.lock(file, 'w')}, {nil, 'Bad file descriptor'}) end
   file:close()
   check.raises('closed file', lfs.lock, file, 'r')
end)

inFreshFolder('the names that sys had until 2013', function()
   check.equal({sys.filep('a/f.txt'), sys.dirp('a/f.txt'), sys.basename('a/f.txt', 'txt')},
               {true, false, 'f'})
   check.equal({sys.dir('a'), collect(sys.files('a/b'))}, {{'.', '..', 'b', 'f.txt'}, {'.', '..'}})
   check.equal(sys.pwd(), lfs.currentdir())
end)

check.done()
