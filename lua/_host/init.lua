-- Prepares a fresh Lua state. Only this folder patches globals.
_G.type = require('_host.userdata').type
