-- Enough of qtlua for a program with a viewer to run without a screen.
local events = require '_standins.qt.events'
local unsupported = require '_standins._unsupported'

local qt = {
   connect = events.connect, disconnect = events.disconnect, doevents = events.process,
   pause = events.pause, QTimer = events.timer,
   QWidget = require '_standins.qt.widget', QtLuaPainter = require '_standins.qt.painter',
   qApp = {quit = events.quit, exit = events.quit, exec = events.loop},
}
for name, class in pairs(require '_standins.qt.values') do qt[name] = class end

function qt.qApp.runsWithoutGraphics() return false end
function qt.qApp.processEvents() events.process() end

---A widget sends its own signals.
---@param widget table
---@return table
function qt.QtLuaListener(widget) return widget end

---@param value any
---@return string?
function qt.type(value) return type(value) == 'table' and value._type or nil end

---@param value any
---@param name string
---@return boolean
function qt.isa(value, name) return qt.type(value) == name:gsub('%*$', '') end

---There is one thread, so the function is simply called.
---@param _ table the object whose thread would run it
---@param f function
function qt.qcall(_, f, ...) return f(...) end

_G.qt = unsupported.add(qt, 'qt.', [[QAction QCursor QDialog QFileDialog QIcon QKeySequence QMenu
   QMainWindow QPainterPath QPixmap QSvgRenderer QSvgWidget QTransform QtLuaPrinter
   QtLuaSvgGenerator]])

return qt
