local xlua = {}
function xlua.progress() end
_G.string.split = require('sys').split
_G.xlua = xlua
return xlua
