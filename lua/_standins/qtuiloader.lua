-- Qt Designer's forms. Their controls keep the values that the file or the program gives them.
local json = require 'cjson'
local qt = require 'qt'
local forms = require('_host.python').module 'bridges.screen.forms'

local qtuiloader = {}

local CHECKABLE = {QCheckBox = true, QRadioButton = true}

---@param path string a `.ui` file
---@return table form with each of its widgets under that widget's name
function qtuiloader.load(path)
   local form
   for _, entry in ipairs(json.decode(forms.widgets(path))) do
      local properties = entry.properties
      -- No layout is worked out, so a widget that one would size gets the whole form.
      local size = properties.geometry or form and form.size
      properties.size = size and {width = size.width, height = size.height}
      properties.value = properties.value or properties.minimum
      properties.checkable = properties.checkable or CHECKABLE[entry.class]
      properties.objectName, properties._form = entry.name, form
      local widget = qt.QWidget(properties)
      if form then rawset(form, entry.name, widget) else form = widget end
   end
   return form
end

---@return table widget
function qtuiloader.createWidget() return qt.QWidget() end

_G.qtuiloader = qtuiloader

return qtuiloader
