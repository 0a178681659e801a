"""What a student may have left out, around an expression."""

import ast
import re
from collections.abc import Iterator

from grader.grading.feedback.rewriting.outline import Site
from grader.grading.feedback.search import calls
from grader.grading.feedback.search.edits import Rewrite, Slip
from grader.grading.feedback.search.scope import NOT_DATA, Scope
from grader.grading.feedback.search.throughout import throughout

_OF_ARRAYS = {
    Slip.MISSING: "numpy.sum(_)|numpy.mean(_)",
    Slip.INDEX: "_[1:]|_[0]|_[::-1]|_[:-1]",
}
_OF_MATRICES = {
    Slip.SHAPE: "_.T|_.ravel()",
    Slip.MISSING: "_.sum(0)|_.sum(1)|_.mean(0)|_ - _.mean(0)|_ - _.max(1, keepdims=True)"
    "|_ / _.sum(1, keepdims=True)|numpy.c_[numpy.ones(len(_)), _]",
    Slip.INDEX: "_[:, 1:]|_[:, ::-1]",
}
_OF_VECTORS = {
    Slip.SHAPE: "_[:, None]",
    Slip.MISSING: "numpy.r_[0, _[1:]]|numpy.r_[0, _]|_ / _.sum()",
}
_OF_TABLES = {
    Slip.SHARED: "_.copy()",
    Slip.MISSING: "_.dropna()|_.str.strip()|_.str.lower()|_.index|_.values"
    "|_.reset_index(drop=True)",
    Slip.SHAPE: "_.T",
}
_OF_OTHERS = {
    Slip.TYPE: "numpy.array(_)|list(_)|sorted(_)",
    Slip.MISSING: "len(_)|_[0]|_.x|_()|_.copy()|_.items()|_[::-1]|numpy.unique(_)",
    Slip.ORDER: "[pair[::-1] for pair in _]",
    Slip.INDEX: "[pair[1] for pair in _]",
}
_RARE = {
    Slip.MISSING: "numpy.exp(_)|numpy.tanh(_)|numpy.log(_)|abs(_)|1 / _|1 - _|numpy.ceil(_)"
    "|numpy.unique(_)|_ > 0|_ >= 0.5|numpy.maximum(_, 0)|_[-1]",
}
_HOLE = re.compile(r"\b_\b")
_SCALING = (ast.Mult, ast.Div, ast.MatMult, ast.USub)


def additions(site: Site, scope: Scope) -> Iterator[Rewrite]:
    seen, text = scope.seen(site.node), f"({site.text})"
    if seen is None or isinstance(site.node, ast.Constant) or _is_no_data(site, scope):
        return
    if seen.shape is None:
        is_table = seen.type in ("DataFrame", "Series")
        yield from _filled(_OF_TABLES if is_table else _OF_OTHERS, text)
        return
    if seen.type.startswith("int"):
        yield from _filled({Slip.CONSTANT: "_ + 1|_ - 1"}, text)
    if _ends(site, _SCALING) and not _is_an_index(site):
        yield from _filled({Slip.SIGN: "-_", Slip.MISSING: "_ / 2|_ * 2"}, text)
        for name in scope.numbers + scope.sizes:
            yield from _filled({Slip.MISSING: f"_ / {name}|_ * {name}"}, text)
    if not _is_an_index(site):
        yield from _filled({Slip.MISSING: "_ ** 2|numpy.sqrt(_)"}, text)
        yield from ((Slip.MISSING, name + text) for name in scope.functions(1))
    yield from _for_the_shape(seen.shape, site, text)


def _for_the_shape(shape: tuple[int, ...], site: Site, text: str) -> Iterator[Rewrite]:
    if not shape:
        yield from (
            _filled({Slip.TYPE: "int(_)|round(_)"}, text)
            if _is_an_index(site) or not site.parent
            else ()
        )
        return
    if site.parent is None or isinstance(site.parent.node, ast.Call | ast.Tuple):
        yield from _filled(
            {Slip.SHARED: "_.copy()", Slip.TYPE: "_.astype(float)|_.astype(int)"}, text
        )
    yield from _filled(_OF_ARRAYS, text)
    yield from _filled(_OF_VECTORS if len(shape) == 1 else _OF_MATRICES, text)


def rarer_additions(site: Site, scope: Scope) -> Iterator[Rewrite]:
    seen, text = scope.seen(site.node), f"({site.text})"
    yield from throughout(site, scope)
    if isinstance(site.node, ast.Call) and (seen is None or seen.shape is None):
        yield from calls.with_one_more_argument(site.node, scope)
    if seen is None or _is_no_data(site, scope):
        return
    yield from _other_data(site, seen.shape, scope)
    if isinstance(site.node, ast.Constant):
        yield from ((Slip.CONSTANT, other) for other in ("numpy.inf", "-numpy.inf", "1000", "1e-9"))
        return
    if seen.shape != ():
        yield from _indexed(scope, text)
        yield from ((Slip.INDEX, f"{text}[{key!r}]") for key in scope.strings if seen.shape is None)
    if seen.type.startswith("int") or (len(seen.shape or ()) == 1):
        tables = [name for name, at in scope.variables.items() if at.type in ("ndarray", "list")]
        yield from ((Slip.INDEX, f"{name}[{site.text}]") for name in tables)
    if seen.shape is not None and not _is_an_index(site):
        yield from _filled(_RARE, text)
        yield from _with_variables(site, scope, text)


def _other_data(site: Site, shape: tuple[int, ...] | None, scope: Scope) -> Iterator[Rewrite]:
    """A variable, or an entry of one, in place of the whole expression."""
    if isinstance(site.node, ast.Constant | ast.Subscript | ast.Call | ast.BinOp):
        yield from ((Slip.NAME, name) for name, at in scope.variables.items() if at.shape == shape)
    if shape == () and isinstance(site.node, ast.Constant | ast.Subscript | ast.Name):
        yield from ((Slip.NAME, entry) for entry in scope.entries)
    if shape == () and site.parent is None:
        yield from ((Slip.NAME, f"{name}[0]") for name in scope.arrays)


def _indexed(scope: Scope, text: str) -> Iterator[Rewrite]:
    for name in scope.integers:
        yield from _filled({Slip.INDEX: f"_[{name}]|_[:, {name}]|_[:{name}]"}, text)
    for name, at in scope.variables.items():
        if at.shape and len(at.shape) == 1:
            yield Slip.INDEX, f"{text}[{name}]"
            yield from ((Slip.INDEX, f"{text}[{name} == {one}]") for one in scope.counters)
        elif at.shape:
            yield Slip.SHAPE, f"{text}.reshape({name}.shape)"
    yield from _filled({Slip.SHAPE: "_[:, None]|_[None]|_[..., None]"}, text)


def _with_variables(site: Site, scope: Scope, text: str) -> Iterator[Rewrite]:
    for name in scope.numbers + scope.arrays:
        if _ends(site, (ast.Add, ast.Sub)):
            yield from _filled({Slip.MISSING: f"_ + {name}|_ - {name}"}, text)
        if _ends(site, _SCALING) and name in scope.arrays:
            yield from _filled({Slip.MISSING: f"_ * {name}|_ / {name}"}, text)
        if _ends(site, _SCALING) and name in scope.numbers:
            yield from _filled({Slip.MISSING: f"_ * (1 - {name})|_ / (1 - {name})"}, text)
    for entry in (
        scope.entries
        if site.parent is None or (_ends(site, _SCALING) and isinstance(site.node, ast.BinOp))
        else ()
    ):
        yield from _filled({Slip.MISSING: f"_ * {entry}|_ + {entry}|_ - {entry}"}, text)
    for name in scope.integers if isinstance(site.node, ast.Name | ast.Attribute) else ():
        yield from _filled({Slip.MISSING: f"_ ** {name}|_ == {name}"}, text)


def _filled(forms: dict[Slip, str], text: str) -> Iterator[Rewrite]:
    """Each form has `_` where the expression goes."""
    for slip, alternatives in forms.items():
        for form in alternatives.split("|"):
            yield slip, _HOLE.sub(lambda _: text, form)


def _ends(site: Site, operators: tuple[type[ast.AST], ...]) -> bool:
    """Whether it is a whole product, or a whole sum. A change to a part would come to the same."""
    return not (site.parent and isinstance(getattr(site.parent.node, "op", None), operators))


def _is_an_index(site: Site) -> bool:
    parent = site.parent.node if site.parent else None
    if isinstance(parent, ast.Call):
        return getattr(parent.func, "id", "") == "range"
    return isinstance(parent, ast.Subscript) and parent.value is not site.node


def _is_no_data(site: Site, scope: Scope) -> bool:
    """It is only measured, or is part of a library, as `np.r_` is."""
    parent = site.parent.text if site.parent else ""
    if parent in (f"len({site.text})", f"{site.text}.shape", f"{site.text}.size"):
        return True
    seen = scope.seen(site.node)
    is_of_a_library = isinstance(site.node, ast.Attribute) and not site.children
    return site.text == "self" or is_of_a_library or bool(seen and seen.type in NOT_DATA)
