"""What a closed runtime gives back."""


def test_generated_code_is_unmapped_after_the_last_finaliser(python):
    code = """
import mkltorch_lua as mt
def executable_bytes():
    rows = [line.split() for line in open("/proc/self/maps")]
    spans = [row[0].split("-") for row in rows if len(row) == 5 and "x" in row[1]]
    return sum(int(end, 16) - int(start, 16) for start, end in spans)
def use():
    with mt.Runtime() as runtime:
        runtime.run('''
            late = newproxy(true)
            local x = torch.rand(1e4):add(1):mul(2)
            getmetatable(late).__gc = function() torch.Tensor(400):fill(1):add(1):mul(2) end''')
use()
before = executable_bytes()
for _ in range(3):
    use()
print(executable_bytes() - before)
"""
    assert python(code) == "0\n"
