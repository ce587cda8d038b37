"""TH's maths, as calls of torch's functions. lua/_app/native/engine.lua runs them.

A row gives the element types, the C result, the C parameters, the functions that share them, and
optionally the Lua that they run. By default that is torch's function of the same name on the same
arguments; `C=torch` renames one. In the Lua, `F` is that function, `own` holds all those of the
element type, and `help` is lua/_app/native/routines.lua.

A parameter is `name:type`, or a bare name for a tensor. `out` is a tensor that may be resized;
`Long` and `outLong` are tensors of that type; `dim` counts from 0 in C. With `=value`, callers from
before the parameter existed still compile.
"""

from dataclasses import dataclass

ALL = "Byte Char Short Int Long Float Double"
WHOLE, FLOATING = "Byte Char Short Int Long", "Float Double"

_UNARY = (
    "sigmoid log log1p exp cos acos cosh sin asin sinh tan atan tanh sqrt rsqrt ceil floor round "
    "trunc frac cinv"
)
_COMPARISONS = ("lt", "le", "gt", "ge", "ne", "eq")
_REDUCED = "help.reduced(keep, d, {})"
_PAIR = "r:out i:outLong"
_SLIDING = "r:out beta:real alpha:real x k down:long across:long"


def _comparisons(ending: str) -> str:
    return " ".join(f"{name}{ending}={name}" for name in _COMPARISONS)


_TENSOR_ROWS: list[tuple[str, ...]] = [
    # Element by element
    (FLOATING, "void", "r:out x", _UNARY),
    (FLOATING, "void", "r:out x", "lgamma", "help.lgamma(r, x)"),
    ("Int Long Float Double", "void", "r:out x", "abs"),
    (ALL, "void", "r:out x", "sign"),
    (ALL, "void", "r:out x", "neg", "own.mul(r, x, -1)"),
    (ALL, "void", "r:out x v:real", "add sub=csub mul div lshift rshift fmod remainder mod"),
    (ALL, "void", "r:out x v:real", "cmaxValue=cmax cminValue=cmin"),
    (WHOLE, "void", "r:out x v:real", "bitand bitor bitxor"),
    (FLOATING, "void", "r:out x v:real", "pow"),
    (FLOATING, "void", "r:out v:real x", "tpow=pow"),
    (ALL, "void", "r:out x low:real high:real", "clamp"),
    (ALL, "void", "r:out x v:real y", "cadd=add csub"),
    (ALL, "void", "r:out x y", "cmul cpow cdiv clshift crshift cfmod cremainder cmod cmax cmin"),
    (WHOLE, "void", "r:out x y", "cbitand cbitor cbitxor"),
    (FLOATING, "void", "r:out x y", "atan2"),
    (FLOATING, "void", "r:out x y v:real", "lerp"),
    (ALL, "void", "r:out x v:real y z", "addcmul addcdiv"),
    (ALL, "void", "r:outByte x v:real", _comparisons("Value")),
    (ALL, "void", "r:out x v:real", _comparisons("ValueT")),
    (ALL, "void", "r:outByte x y", _comparisons("Tensor")),
    (ALL, "void", "r:out x y", _comparisons("TensorT")),
    # Selection
    (ALL, "void", "x mask:Byte v:real", "maskedFill", "x:maskedFill(mask, v)"),
    (ALL, "void", "x mask:Byte y", "maskedCopy", "x:maskedCopy(mask, y)"),
    (ALL, "void", "r:out x mask:Byte", "maskedSelect", "r:maskedSelect(x, mask)"),
    (ALL, "void", "r:outLong x", "nonzero", "F(r, x):add(-1)"),
    (ALL, "void", "r:out x d:dim i:Long", "indexSelect", "r:index(x, d, i)"),
    (ALL, "void", "x d:dim i:Long y", "indexCopy", "x:indexCopy(d, i, y)"),
    (ALL, "void", "x d:dim i:Long y", "indexAdd", "x:indexAdd(d, i, y)"),
    (ALL, "void", "x d:dim i:Long v:real", "indexFill", "x:indexFill(d, i, v)"),
    (ALL, "void", "r:out x d:dim i:Long", "gather"),
    (ALL, "void", "x d:dim i:Long y", "scatter"),
    (ALL, "void", "x d:dim i:Long y", "scatterAdd", "help.scatterAdd(x, d, i, y)"),
    (ALL, "void", "x d:dim i:Long v:real", "scatterFill=scatter"),
    # Reductions
    (ALL, "accreal", "x y", "dot"),
    (ALL, "real", "x", "minall=min maxall=max"),
    (ALL, "real", "x", "medianall", "own.median(x:contiguous():view(-1))[1]"),
    (ALL, "accreal", "x", "sumall=sum prodall=prod trace"),
    (FLOATING, "accreal", "x", "meanall=mean"),
    (FLOATING, "accreal", "x biased:flag=0", "varall=var stdall=std"),
    (FLOATING, "accreal", "x p:real", "normall=norm"),
    (FLOATING, "accreal", "x y p:real", "dist"),
    (ALL, "int", "x y", "equal"),
    ("Byte", "int", "x", "logicalall=all logicalany=any"),
    (ALL, "void", "r:out x d:dim keep:flag=1", "sum prod", _REDUCED.format("F(r, x, d)")),
    (FLOATING, "void", "r:out x d:dim keep:flag=1", "mean", _REDUCED.format("F(r, x, d)")),
    (FLOATING, "void", "r:out x d:dim biased:flag keep:flag=1", "std var",
     _REDUCED.format("F(r, x, d, biased)")),
    (FLOATING, "void", "r:out x p:real d:dim keep:flag=1", "norm",
     _REDUCED.format("F(r, x, p, d)")),
    (ALL, "void", f"{_PAIR} x d:dim keep:flag=1", "max min mode median",
     _REDUCED.format("help.fromZero(F(r, i, x, d))")),
    (ALL, "void", f"{_PAIR} x k:long d:dim keep:flag=1", "kthvalue",
     _REDUCED.format("help.fromZero(F(r, i, x, k, d))")),
    (ALL, "void", f"{_PAIR} x d:dim descending:flag", "sort",
     "help.fromZero(F(r, i, x, d, descending))"),
    (ALL, "void", f"{_PAIR} x k:long d:dim largest:flag sorted:flag", "topk",
     "help.fromZero(F(r, i, x, k, d, largest, sorted))"),
    (ALL, "void", "r:out x d:dim", "cumsum cumprod"),
    (FLOATING, "void", "r:out x p:real d:dim most:real", "renorm"),
    (FLOATING, "void", "r:out x bins:long low:real high:real", "histc bhistc"),
    # Products
    (ALL, "void", "r:out beta:real x alpha:real a b", "addmv addmm addr addbmm baddbmm"),
    (ALL, "void", "r:out a b gain:real", "match"),
    (ALL, "void", "r:out x y d:dim", "cross"),
    (ALL, "void", f"{_SLIDING} extent:text sense:text",
     "conv2Dmv conv2Dmm conv2Dger conv2Dmul conv2Dcmul",
     "help[NAME](r, beta, alpha, x, k, down, across, extent, sense)"),
    (ALL, "void", _SLIDING, "conv2DRevger conv2DRevgerm",
     "help[NAME](r, beta, alpha, x, k, down, across)"),
    # Making and arranging
    (ALL, "void", "r:out size:sizes", "zeros ones"),
    (ALL, "void", "r:out x", "zerosLike", "r:resizeAs(x):zero()"),
    (ALL, "void", "r:out x", "onesLike", "r:resizeAs(x):fill(1)"),
    (ALL, "void", "r:out x k:int", "diag"),
    (ALL, "void", "r:out x k:long", "tril triu"),
    (ALL, "void", "r:out rows:long columns:long", "eye"),
    (ALL, "void", "r:out first:accreal last:accreal step:accreal", "range"),
    (ALL, "void", "r:out first:accreal last:accreal step:accreal", "arange",
     "own.range(r, first, first + (math.ceil((last - first) / step) - 1) * step, step)"),
    (FLOATING, "void", "r:out first:real last:real count:long", "linspace logspace"),
    (ALL, "void", "r:out x size:sizes", "reshape"),
    (ALL, "void", "r:out x y d:dim", "cat"),
    (ALL, "void", "r:out list:tensors count:int d:dim", "catArray",
     "own.cat(r, list(count), d)"),
    # Random numbers
    (ALL, "void", "x g:generator", "random"),
    (ALL, "void", "x g:generator low:long high:long", "clampedRandom",
     "x:random(g, low, high - 1)"),
    (ALL, "void", "x g:generator high:long", "cappedRandom", "x:random(g, 0, high - 1)"),
    (ALL, "void", "x g:generator p:double", "geometric bernoulli"),
    (ALL, "void", "x g:generator p:Float", "bernoulli_FloatTensor=bernoulli"),
    (ALL, "void", "x g:generator p:Double", "bernoulli_DoubleTensor=bernoulli"),
    (FLOATING, "void", "x g:generator a:double b:double", "uniform normal cauchy logNormal"),
    (FLOATING, "void", "x g:generator rate:double", "exponential"),
    (FLOATING, "void", "r:out g:generator size:sizes", "rand randn"),
    (ALL, "void", "r:out g:generator count:long", "randperm", "F(r, g, count):add(-1)"),
    (FLOATING, "void", "r:outLong g:generator p count:int replace:flag", "multinomial",
     "F(r, g, p, count, replace):add(-1)"),
    ("Byte", "void", "g:generator r:out", "getRNGState", "torch.getRNGState(g, r)"),
    ("Byte", "void", "g:generator x", "setRNGState", "torch.setRNGState(g, x)"),
    # LAPACK
    (FLOATING, "void", "x:out lu:out b a", "gesv gels"),
    (FLOATING, "void", "x:out copy:out b a side:text turn:text unit:text", "trtrs"),
    (FLOATING, "void", "e:out v:out a job:text side:text", "syev=symeig"),
    (FLOATING, "void", "e:out v:out a job:text", "geev=eig"),
    (FLOATING, "void", "u:out s:out v:out a job:text", "gesvd=svd"),
    (FLOATING, "void", "r:out a", "getri=inverse"),
    (FLOATING, "void", "r:out a side:text", "potrf potri"),
    (FLOATING, "void", "r:out b a side:text", "potrs"),
    (FLOATING, "void", "q:out r:out a", "qr geqrf"),
    (FLOATING, "void", "r:out a tau", "orgqr"),
    (FLOATING, "void", "r:out a tau c side:text turn:text", "ormqr"),
    (FLOATING, "void", "r:out pivots:outInt a side:text tolerance:real", "pstrf"),
]  # fmt: skip

# These have one form, under their whole name.
_PLAIN_ROWS: list[tuple[str, ...]] = [
    ("double", "g:generator", "mtth_drawUniform=uniform"),
    ("double", "g:generator a:double b:double",
     "THRandom_normal=normal THRandom_cauchy=cauchy THRandom_logNormal=logNormal"),
    ("double", "g:generator rate:double", "THRandom_exponential=exponential"),
    ("int", "g:generator p:double", "THRandom_geometric=geometric"),
    ("unsigned long", "g:generator", "THRandom_seed", "torch.seed(g)"),
    ("unsigned long", "g:generator", "THRandom_initialSeed", "torch.initialSeed(g)"),
    ("void", "g:generator seed:long", "THRandom_manualSeed", "torch.manualSeed(g, seed)"),
]  # fmt: skip


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    default: str


@dataclass(frozen=True)
class Routine:
    """One C function, for each of its `types`, or just once if it has none."""

    name: str
    types: tuple[str, ...]
    result: str
    parameters: tuple[Parameter, ...]
    lua: str


def _parameter(word: str) -> Parameter:
    declared, _, default = word.partition("=")
    name, _, kind = declared.partition(":")
    return Parameter(name, kind or "tensor", default)


def routines() -> list[Routine]:
    found = []
    for types, result, words, names, *given in _TENSOR_ROWS + [("", *row) for row in _PLAIN_ROWS]:
        parameters = tuple(map(_parameter, words.split()))
        lua = given[0] if given else f"F({', '.join(each.name for each in parameters)})"
        for entry in names.split():
            name, _, other = entry.partition("=")
            body = lua.replace("F(", f"own.{other or name}(").replace("[NAME]", f".{name}")
            found.append(Routine(name, tuple(types.split()), result, parameters, body))
    return found
