local check = require 'check'
local utf8 = require 'lua-utf8'

local TEXT = 'aé中😀'

check.case('positions count characters', function()
   check.equal({utf8.len(TEXT), utf8.sub(TEXT, 2, -2), utf8.sub(TEXT, 9)}, {4, 'é中', ''})
   check.equal({utf8.byte(TEXT, 1, -1)}, {97, 0xE9, 0x4E2D, 0x1F600})
   check.equal(utf8.char(utf8.codepoint(TEXT, 1, -1)), TEXT)
   check.equal({utf8.insert(TEXT, 2, '-'), utf8.remove(TEXT, 2, 3)}, {'a-é中😀', 'a😀'})
   check.equal({utf8.offset(TEXT, 3), utf8.charpos(TEXT, -1)}, {4, 7, 0x1F600})
   check.equal(utf8.reverse('e\204\129x'), 'xe\204\129')
   check.equal(utf8.escape('%97%x{E9}%u20013%%'), 'aé中%')
end)

check.case('iterators give byte positions', function()
   for _, iterator in ipairs{{utf8.codes(TEXT)}, {utf8.next, TEXT}} do
      local positions = {}
      for position in unpack(iterator) do positions[#positions + 1] = position end
      check.equal(positions, {1, 2, 4, 7})
   end
end)

check.case('case, width and composition', function()
   check.equal({utf8.upper('éßж'), utf8.lower('İΣ'), utf8.title(0x1C6)}, {'ÉßЖ', 'iσ', 0x1C5})
   check.equal({utf8.ncasecmp('É', 'é'), utf8.ncasecmp('a', 'B')}, {0, -1})
   check.equal({utf8.width(TEXT), utf8.width(TEXT, true), utf8.widthindex(TEXT, 4)},
      {6, 7, 3, 2, 2})
   check.equal({utf8.normalize_nfc('e\204\129')}, {'é', false})
end)

check.case('patterns see code points', function()
   check.equal({utf8.find('1 Жук 2', '(%u)%l+()')}, {3, 5, 'Ж', 6})
   check.equal({utf8.find(TEXT, '中', -3, true)}, {3, 3})
   check.equal({utf8.find('é)', ')')}, {2, 2})
   check.equal(utf8.match('x«a«b»»y', '%b«»'), '«a«b»»')
   check.equal({utf8.gsub('абвг', '[б-в]', '%0%0')}, {'аббввг', 2})
   check.equal({utf8.gsub('éé', '', '-')}, {'-é-é-', 3})
   check.equal({utf8.gsub(TEXT, '.', {['中'] = 1}, 3)}, {'aé1😀', 3})
end)

check.case('on ASCII, patterns agree with the string library', function()
   local parts = {'a', 'b', '.', 'a*', '%a+', '.-', 'b?', '[^a]', '(%w)', '()', '%f[%w]', '%s',
                  '(.)%1', '%bab', '[%d-]'}
   local function draw(choices, most)
      local text = ''
      for _ = 1, math.random(0, most) do text = text .. choices[math.random(#choices)] end
      return text
   end
   for _ = 1, 2000 do
      local text = draw({'a', 'b', ' ', '1', '-'}, 8)
      local pattern = draw({'^'}, 1) .. draw(parts, 3) .. draw({'$'}, 1)
      if not pattern:find('%(%).*%%1') then
         check.equal({utf8.find(text, pattern)}, {text:find(pattern)}, pattern)
         check.equal({utf8.gsub(text, pattern, '<%1>')}, {text:gsub(pattern, '<%1>')}, pattern)
         check.equal({utf8.gmatch(text, pattern)()}, {text:gmatch(pattern)()}, pattern)
      end
   end
end)

check.case('a stray byte is a Latin-1 character', function()
   local text, codes = '\163é\169 caf\233', {163, 233, 169, 32, 99, 97, 102, 233}
   check.equal({utf8.len(text), utf8.width(text), utf8.len('\228\184')}, {8, 8, 2})
   check.equal({{utf8.byte(text, 1, -1)}, {utf8.codepoint(text, 1, -1)}}, {codes, codes})
   for _, iterator in ipairs{{utf8.codes(text)}, {utf8.next, text}, {utf8.next, text, 0}} do
      local seen = {}
      for _, code in unpack(iterator) do seen[#seen + 1] = code end
      check.equal(seen, codes)
   end
   check.equal({utf8.sub(text, 3, 3), utf8.sub(text, -6, -6), utf8.remove(text, 2, 7)},
      {'\169', '\169', '\163\233'})
   check.equal({utf8.reverse(text), utf8.insert('\169\169', 2, '-')},
      {'\233fac \169é\163', '\169-\169'})
   check.equal({utf8.upper(text), utf8.escape('\233%65'), utf8.ncasecmp('\201', 'é')},
      {'£É© CAFÉ', 'éA', 0})
   check.equal({utf8.offset(text, 3), utf8.charpos(text, 3)}, {4, 4, 169})
   check.equal({utf8.match(text, '(.*)\169 (%a+)')}, {'\163é', 'caf\233'})
   check.equal({utf8.find(text, '\169', 1, true)}, {3, 3})
   check.equal({utf8.gsub(text, '%S', '.')}, {'... ....', 7})
end)

check.case('bad text and bad patterns', function()
   check.equal(utf8.invalidoffset('a\192\128'), 2)
   check.equal({utf8.isvalid('\237\160\128'), utf8.clean('a\255\255b', '?')}, {false, 'a?b', false})
   check.raises('value out of range', utf8.char, 0x110000)
   check.raises("missing ']'", utf8.find, 'a', '[a')
   check.raises('unfinished capture', utf8.match, 'a', '(a')
   check.raises("bad argument #1 to 'len'", utf8.len)
end)

check.done()
