-- Penlight's short names for whole-file operations.
local dir, path, utils = require 'pl.dir', require 'pl.path', require 'pl.utils'

return {
   read = utils.readfile, write = utils.writefile,
   copy = dir.copyfile, move = dir.movefile, delete = os.remove,
   access_time = path.getatime, creation_time = path.getctime, modified_time = path.getmtime,
}
