"""`cephes`'s functions, through `scipy.special`, which grew out of the same library."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mkltorch_lua.host import extras
from mkltorch_lua.values import arrays

_special = extras.require("scipy.special", "scipy")

_RENAMED = {
    "acos": "arccos", "acosh": "arccosh", "asin": "arcsin", "asinh": "arcsinh", "atan": "arctan",
    "atan2": "arctan2", "atanh": "arctanh", "btdtr": "betainc", "ei": "expi", "ellie": "ellipeinc",
    "ellik": "ellipkinc", "ellpj": "ellipj", "ellpk": "ellipkm1", "hyperg": "hyp1f1",
    "igam": "gammainc", "igamc": "gammaincc", "igami": "gammainccinv", "incbet": "betainc",
    "incbi": "betaincinv", "jn": "jv", "lbeta": "betaln", "lgam": "gammaln", "pow": "power",
    "powi": "power", "round": "rint", "fresnl": "fresnel", "stdtri": "stdtrit",
}  # fmt: skip

_DERIVED: dict[str, Callable[..., Any]] = {
    "cot": lambda x: 1 / np.tan(x),
    "ellpe": lambda x: _special.ellipe(1 - x),
    "expx2": lambda x, sign: np.exp(np.where(sign < 0, -1, 1) * x * x),
    "fac": lambda n: _special.gamma(n + 1),
    "fdtri": lambda a, b, upper: 1 / _special.fdtri(b, a, upper),
}

# How many of the first parameters are C ints, which drop a fraction; -1 for the last alone.
_WHOLE = {
    **dict.fromkeys(("bdtr", "bdtrc", "bdtri", "fdtr", "fdtrc", "fdtri"), 2),
    **dict.fromkeys(("nbdtr", "nbdtrc", "nbdtri"), 2),
    **dict.fromkeys(("expn", "fac", "jn", "kn", "pdtr", "pdtrc", "pdtri"), 1),
    **dict.fromkeys(("smirnov", "smirnovi", "stdtr", "stdtri", "yn"), 1),
    **dict.fromkeys(("expx2", "ldexp", "powi"), -1),
}


def _find(name: str) -> Callable[..., Any]:
    theirs = _RENAMED.get(name, name)
    return _DERIVED.get(name) or getattr(_special, theirs, None) or getattr(np, theirs)


def _compute(name: str, parameters: tuple[Any, ...]) -> Any:
    values = [np.asarray(parameter, np.float64) for parameter in parameters]
    whole = _WHOLE.get(name, 0)
    with np.errstate(all="ignore"):
        for i in range(whole) if whole >= 0 else [-1]:
            values[i] = values[i].astype(np.int64)
        return _find(name)(*values)


def evaluate(name: bytes, count: int | None, *parameters: Any) -> tuple[object, ...]:
    """Whether any result is out of the function's domain or range, then a number or an array."""
    values = np.asarray(_compute(name.decode(), parameters), np.float64)
    failed = not np.isfinite(values).all() and all(np.isfinite(p).all() for p in parameters)
    if count is None:
        return failed, values.item()
    return failed, *arrays.to_lua(np.broadcast_to(values, count))


def evaluate_several(name: bytes, *parameters: float) -> tuple[float, ...]:
    """For the functions with several results."""
    return tuple(map(float, _compute(name.decode(), parameters)))
