"""Finds the expression in the input's sizes that a number follows from pass to pass."""

import itertools
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction

from mkltorch_lua.export.modules import literal

Series = tuple[float, ...]
Terms = dict[str, Series]

LARGEST_DIVISOR = 16
_MOST_FACTORS = 4
# How a fraction may follow a count. The last makes a variance unbiased.
_FORMS: dict[str, Callable[[float], float]] = {
    "{c} * {t}": lambda t: t,
    "{c} / {t}": lambda t: 1 / t,
    "{c} * {t} ** 0.5": math.sqrt,
    "{c} / {t} ** 0.5": lambda t: t**-0.5,
    "{c} * {t} / ({t} - 1)": lambda t: t / (t - 1) if t > 1 else math.inf,
}


def text(value: float) -> str:
    return literal(
        int(value) if math.isfinite(value) and value % 1 == 0 and abs(value) < 2**53 else value
    )


def _scaled(term: str, factor: int, shift: int = 0) -> str:
    if factor < 0 < shift:
        return f"{shift} - {_scaled(term, -factor)}"
    product = f"({term})" if factor == 1 else f"{factor} * ({term})"
    return f"{product} {'-' if shift < 0 else '+'} {abs(shift)}" if shift else product


def _products(factors: Terms) -> Iterator[tuple[str, Series]]:
    most = _MOST_FACTORS if len(factors) <= 12 else 2
    for count in range(1, most + 1):
        for chosen in itertools.combinations_with_replacement(factors, count):
            values = tuple(map(math.prod, zip(*(factors[name] for name in chosen), strict=True)))
            yield " * ".join(f"({name})" for name in chosen), values


def _linear(term: str, values: Series, wanted: Series) -> str | None:
    """A rational multiple of the term, and a whole number more."""
    other = next((i for i, value in enumerate(values) if value != values[0]), None)
    if other is None:
        return None
    slope = Fraction(int(wanted[other] - wanted[0]), int(values[other] - values[0]))
    shift = int(wanted[0]) - slope * int(values[0])
    if shift % 1 or any(slope * int(v) + shift != w for v, w in zip(values, wanted, strict=True)):
        return None
    if slope.denominator == 1:
        return _scaled(term, int(slope), int(shift))
    return _scaled(f"{_scaled(term, slope.numerator)} // {slope.denominator}", 1, int(shift))


def _sums(factors: Terms) -> Iterator[tuple[str, Series]]:
    for (a, first), (b, second) in itertools.combinations(factors.items(), 2):
        yield f"{a} + ({b})", tuple(x + y for x, y in zip(first, second, strict=True))
        yield f"{a} - ({b})", tuple(x - y for x, y in zip(first, second, strict=True))
    if len(factors) > 2:
        yield " + ".join(factors), tuple(map(sum, zip(*factors.values(), strict=True)))


def _quotients(factors: Terms) -> Iterator[tuple[str, Series]]:
    for divisor in range(2, LARGEST_DIVISOR + 1):
        for shift in dict.fromkeys([0, divisor - 1, *range(divisor)]):
            for name, values in factors.items():
                quotients = tuple((value + shift) // divisor for value in values)
                yield f"({_scaled(name, 1, shift)}) // {divisor}", quotients


def _shifted(factors: Terms) -> Terms:
    return {
        _scaled(name, 1, shift): tuple(value + shift for value in values)
        for shift in (-1, 1, -2, 2)
        for name, values in factors.items()
    }


def _fraction(term: str, values: Series, wanted: Series) -> str | None:
    if min(values) <= 0:
        return None
    for form, function in _FORMS.items():
        ratios = [w / function(v) for v, w in zip(values, wanted, strict=True)]
        # Lua may have rounded the number to a float.
        if all(math.isclose(ratio, ratios[0], rel_tol=3e-7) for ratio in ratios):
            factor = text(float(f"{ratios[0]:.7g}"))
            return form.format(c=factor, t=f"({term})").removeprefix("1 * ")
    return None


class Solver:
    """`sizes` has the values of each free size, pass by pass."""

    def __init__(self, sizes: Mapping[str, Series]) -> None:
        self._sizes = dict(sizes)
        # Numbers that were solved before are likely factors of those to come.
        self._derived: Terms = {}
        self._known: dict[Series, str] = {}
        # The largest divisor of a quotient that is rounded.
        self.period = 1

    def _search(self, wanted: Series, measures: Terms) -> str | None:
        sizes, known = self._sizes, self._sizes | self._derived
        fresh = {values: name for name, values in reversed(measures.items())}
        measured = {n: v for v, n in fresh.items() if len(set(v)) > 1 and v not in known.values()}
        is_whole = all(value % 1 == 0 for value in wanted)
        families = (
            _products(sizes),
            _products(known),
            _sums(known),
            _products(measured | known),
            _products(known | _shifted(sizes)),
            _quotients(sizes),
        )
        for term, values in itertools.chain(*families):
            found = (_linear if is_whole else _fraction)(term, values, wanted)
            if found:
                self.period = max([self.period, *map(int, re.findall(r"// (\d+)$", term))])
                return found
        return None

    def _beyond(self, wanted: Series) -> str | None:
        """The end of a range is often its start, which was just solved, and a length."""
        for start, values in list(self._derived.items())[::-1][:2]:
            length = self._search(tuple(w - v for w, v in zip(wanted, values, strict=True)), {})
            if length:
                return f"{start} + ({length})"
        return None

    def solve(self, wanted: Sequence[float], measures: Terms) -> str | None:
        """`measures` are sizes of earlier results, which the expression may use too."""
        series = tuple(wanted)
        if len(set(map(str, series))) == 1:
            return text(series[0])
        if series in self._known:
            return self._known[series]
        if not all(map(math.isfinite, series)):
            return None
        found = self._search(series, measures) or self._beyond(series)
        if found and ".shape" not in found:
            self._known[series] = found
            is_new = all(value % 1 == 0 for value in series) and any(c in found for c in "+-/")
            if is_new and len(self._derived) < 8:
                self._derived[found] = series
        return found
