-- Prepares a fresh Lua state for programs. Every state starts here.
require '_host'
require '_app.collections'
require '_app.require'
require '_app.rocks'
require '_app.globals'

-- An object that arrives from a file or a thread brings in the package of its class.
require('_host.require').providers = {
   {'^nn%.gModule$', 'nngraph'}, {'^nngraph%.', 'nngraph'}, {'^nn%.', 'nn'}, {'^graph%.', 'graph'},
   {'^optim%.', 'optim'}, {'^torch%.MKL%a+Tensor$', 'mkltorch'}, {'^mklnn%.', 'mklnn'},
   {'^tds[._]', 'tds'}, {'^cudnn%.RNN%a*$', '_app.cuda.rnn'}, {'^cudnn%.B?LSTM$', '_app.cuda.rnn'},
   {'^cudnn%.B?GRU$', '_app.cuda.rnn'}, {'^inn%.ROIPooling$', 'inn'},
   {'^inn%.SpatialStochasticPooling$', 'inn'},
}

-- LuaJIT's own `jit.profile` would show our frames. `_host.sampling` finds it under this name.
package.preload['jit.profile.native'] = package.preload['jit.profile']
package.preload['jit.profile'] = function() return require '_app.profile.builtin' end

-- Files can hold `repl` and `who` as saved functions that call the prompt by its former name.
for _, name in ipairs{'repl', 'repl.show'} do
   package.preload['_' .. name] = function() return require('_app.' .. name) end
end
