"""Native memory is collected in time, and sizes beyond 32 bits are right."""

import pytest
from support import PEAK, lua

PEAK_MB = f"print({PEAK} / 2 ^ 20)"


@pytest.mark.parametrize("count", [60, pytest.param(2000, marks=pytest.mark.slow)])
def test_temporaries_are_freed(count, backend):
    code = f"local x = torch.FloatTensor(1e7); for i = 1, {count} do local y = x + i end; {PEAK_MB}"
    assert float(lua(code, backend=backend)) < 500


def test_a_block_wastes_at_most_a_sixteenth():
    code = """local blocks, least, most = require '_tensor.blocks', math.huge, 0
    local function taken(bytes)
       local before = blocks.liveBytes()
       _G[bytes] = blocks.allocate(bytes)
       return (blocks.liveBytes() - before) / bytes
    end
    collectgarbage()
    for power = 13, 18 do
       for _, bytes in ipairs{2 ^ power - 1, 2 ^ power, 2 ^ power + 1, 3 * 2 ^ (power - 1) + 1} do
          local share = taken(bytes)
          least, most = math.min(least, share), math.max(most, share)
       end
    end
    print(least, most <= 17 / 16, taken(50 * 128 * 8))"""
    assert lua(code).split() == ["1", "true", "1"]


def test_a_finaliser_may_collect_and_allocate():
    code = """local finished = 0
    for _ = 1, 20 do
       getmetatable(newproxy(true)).__gc = function()
          collectgarbage()
          for _ = 1, 5 do torch.Tensor(1e6) end
          finished = finished + 1
       end
    end
    collectgarbage()
    collectgarbage()
    print(finished, require('_tensor.blocks').liveBytes() < 1e6)"""
    assert lua(code).split() == ["20", "true"]


def test_endless_shapes_stay_bounded():
    """They live in Lua's heap. The process's size would count an emulator's translations too."""
    code = """local x, kilobytes = torch.ByteTensor(1e6), 0
    for n = 1, 3e5 do
       x:narrow(1, 1, n)
       kilobytes = math.max(kilobytes, collectgarbage('count'))
    end
    print(kilobytes)"""
    assert float(lua(code)) < 30_000


@pytest.mark.slow
def test_tensors_above_two_billion_elements(backend):
    code = """
    local n = 2 ^ 31 + 1000
    local x = torch.FloatTensor(n):fill(1)
    x[n] = 3
    x:mul(2)
    local value, index = x:max(1)
    print(x:nElement() == n, x:sum() == 2 * n + 4, value[1], index[1] == n)
    print(x:dot(x) == 4 * n + 32, ('%.4f'):format(x:exp()[n - 1]))
    local columns = x:view(2, n / 2)
    columns[2][n / 2] = 5
    print(columns:t()[n / 2][2], x:gt(6):sum() == n - 1)
    """
    printed = lua(code, backend=backend, timeout=900).split()
    assert printed == ["true", "true", "6", "true", "true", "7.3891", "5", "true"]


@pytest.mark.slow
def test_more_than_four_gigabytes_at_once(backend, tmp_path):
    code = """
    local n = 2 ^ 32 + 1000
    local x = torch.ByteTensor(n):fill(1)
    x[n] = 3
    local function show(value) print(value) collectgarbage() end
    show(x:clone()[n])
    show(x:clone():zero():max())
    show(x:view(1, n):index(1, torch.LongTensor{1})[1][n])
    show(torch.cat(x, x:sub(1, 5))[n])
    show(x:gt(1):nonzero()[1][1] == n)
    show(x[x:gt(1)][1])
    show(torch.deserializeFromStorage(torch.serializeToStorage(x))[n])
    torch.save('big.t7', x)
    show(torch.load('big.t7')[n])
    os.remove('big.t7')
    show(select(2, pcall(x:storage().string, x:storage())):find('too many') ~= nil)
    show(x:resize(n + 1)[n])
    """
    printed = lua(code, backend=backend, cwd=tmp_path, timeout=900).split()
    assert printed == ["3", "0", "3", "3", "true", "3", "3", "3", "true", "3"]


@pytest.mark.slow
def test_a_product_with_more_than_two_billion_elements(backend):
    code = """
    local side = 46400
    local a = torch.FloatTensor(side, side):fill(1)
    a[side][side] = 3
    local ones = torch.FloatTensor(side, 2):fill(1)
    print((a * ones)[side][2] - side, (a:t() * ones[{{}, 1}])[side] - side)
    print(a:sum(1)[1][side] - side)
    """
    assert lua(code, backend=backend, timeout=900).split() == ["2", "2", "2"]


def test_a_short_burst_of_temporaries_does_not_take_the_whole_allowance():
    code = """
    local blocks, kept, most = require '_tensor.blocks', {}, 0
    for i = 1, 100000 do kept[i] = {} end
    collectgarbage()
    for _ = 1, 100 do
       torch.ByteTensor(2 ^ 20)
       most = math.max(most, blocks.liveBytes())
    end
    print(most / 2 ^ 20, #kept)"""
    assert 10 < float(lua(code).split()[0]) < 64


# `surveyed(make)` gives what `make` gave, once blocks have since been freed and no cycle has ended.
BESIDE_A_DATA_SET = """
if not require('_host.survey').isAvailable then print('unavailable') os.exit() end
local blocks, x = require '_tensor.blocks', torch.ones(1e5)
kept = {}
for i = 1, 1e5 do kept[i] = torch.IntTensor(3) end
collectgarbage()
local function surveyed(make)
   for _ = 1, 100 do
      local witness, made = setmetatable({{}}, {__mode = 'v'}), make()
      repeat
         local before, _ = blocks.liveBytes(), x + 1
      until blocks.liveBytes() <= before
      for _ = 1, 60 do local _ = x + 1 end
      if witness[1] then return made end
   end
end
"""


def beside_a_data_set(code):
    printed = lua(BESIDE_A_DATA_SET + code).split()
    if printed == ["unavailable"]:
        pytest.skip("this build of LuaJIT is not surveyed")
    return printed


def test_temporaries_are_freed_without_a_collection():
    code = "for i = 1, 5 do print(surveyed(function() return {(x + i) * 2} end)[1]:mean()) end"
    assert beside_a_data_set(code) == ["4", "6", "8", "10", "12"]


@pytest.mark.parametrize(
    "drop", ["getmetatable(newproxy(true)).__gc = count", "ffi.gc(ffi.new('int[1]'), count)"]
)
def test_finalisers_run_though_surveys_free_every_temporary(drop):
    code = f"""local ffi, finalised = require 'ffi', 0
    local function count() finalised = finalised + 1 end
    for _ = 1, 1500 do
       local _ = x + 1
       {drop}
    end
    print(finalised > 500)"""
    assert beside_a_data_set(code) == ["true"]


def test_a_block_whose_address_was_shown_waits_for_a_collection():
    code = "for i = 3, 7 do print(surveyed(function() return (x * i):data() end)[99999]) end"
    assert beside_a_data_set(code) == ["3", "4", "5", "6", "7"]
