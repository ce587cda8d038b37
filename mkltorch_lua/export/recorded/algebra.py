"""The lowering of LAPACK's routines."""

from mkltorch_lua.export.recorded import nodes
from mkltorch_lua.export.recorded.machine import Machine, Step, View, operation
from mkltorch_lua.export.recorded.nodes import Node


@operation("lapack.keepTriangle")
def _keep_triangle(m: Machine, _: Step, a: View, triangle: str, mirror: bool) -> None:
    method, beside = ("triu", 1) if triangle == "U" else ("tril", -1)
    m.write(a, m.read(a).then(f".{method}()" + f" + {{0}}.{method}({beside}).t()" * bool(mirror)))


@operation("lapack.getri")
def _inverse(m: Machine, _: Step, a: View) -> None:
    m.write(a, Node("torch.linalg.inv({0})", (m.read(a),), a.shape, name="inverse"))


@operation("lapack.gesv")
def _solve(m: Machine, _: Step, a: View, b: View) -> None:
    m.write(b, Node("torch.linalg.solve({0}, {1})", (m.read(a), m.read(b)), b.shape))
    m.write(a, Node("", (), a.shape, error="the LU factors that gesv leaves"))


@operation("lapack.potrf")
def _cholesky(m: Machine, _: Step, a: View, triangle: str) -> None:
    template = f"torch.linalg.cholesky({{0}}, upper={triangle == 'U'})"
    m.write(a, Node(template, (m.read(a),), a.shape, name="factor"))


@operation("lapack.potrs")
def _cholesky_solve(m: Machine, _: Step, factor: View, b: View, triangle: str) -> None:
    template = f"torch.cholesky_solve({{0}}, {{1}}, upper={triangle == 'U'})"
    m.write(b, Node(template, (m.read(b), m.read(factor)), b.shape))


@operation("lapack.trtrs")
def _triangular(m: Machine, _: Step, a: View, b: View, side: str, turn: str, unit: str) -> None:
    matrix = nodes.permute(m.read(a), [0, 1] if turn == "N" else [1, 0])
    options = f"upper={(side == 'U') == (turn == 'N')}, unitriangular={unit == 'U'}"
    template = f"torch.linalg.solve_triangular({{0}}, {{1}}, {options})"
    m.write(b, Node(template, (matrix, m.read(b)), b.shape))


_SIGNS = "computes singular or eigenvectors, whose signs may not be Lua's"


@operation("lapack.syev")
def _eigen(m: Machine, _: Step, a: View, values: View, _job: str, triangle: str) -> None:
    side = "U" if triangle == "U" else "L"
    pair = Node(f"torch.linalg.eigh({{0}}, '{side}')", (m.read(a),), a.shape, name="eigen")
    m.write(values, pair.then(".eigenvalues", (values.where.count,)))
    m.write(a, pair.then(".eigenvectors", note=_SIGNS))


@operation("lapack.gesvd")
def _singular(m: Machine, _: Step, a: View, u: View, values: View, vt: View, job: str) -> None:
    template = f"torch.linalg.svd({{0}}, full_matrices={job == 'A'})"
    factors = Node(template, (m.read(a),), a.shape, name="factors")
    m.write(values, factors.then(".S", (values.where.count,)))
    m.write(u, factors.then(".U", u.shape, note=_SIGNS))
    m.write(vt, factors.then(".Vh", vt.shape, note=_SIGNS))
