"""Lists what a student may have meant by an expression in PyTorch, the commonest slips first.

A call takes a hundred times as long as one in NumPy, so an edit is listed only where the trace
shows that it could work.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from grader.grading.feedback.outline import Site
from grader.grading.feedback.search import additions, calls
from grader.grading.feedback.search.additions import from_templates, wrapped
from grader.grading.feedback.search.calls import siblings
from grader.grading.feedback.search.edits import NOT_DATA, Rewrite, Scope, Slip, rewrites, swapped
from grader.grading.feedback.search.pytorch import vocabulary
from grader.grading.feedback.search.pytorch.vocabulary import TENSORS
from grader.grading.feedback.search.replacements import replacements
from grader.submission.names import last_name

_FIRST_CONSTANTS = 4  # that are tried in place of one, before any step is added
_MOST_FACTORS = 4
_SAME_IN_TORCH = re.compile(r"\bnumpy\.(?=(?:sqrt|exp|log|tanh|sum|mean|outer)\()")
_ONLY_IN_NUMPY = re.compile(r"\bnumpy\.(?!inf)|\.astype\(|\.copy\(\)|::-1|axis=|keepdims=|ddof=")


def commonest(site: Site, scope: Scope) -> Iterator[Rewrite]:
    """Yield the fixes for a step too many, a wrong function or option, or a missing container."""
    node, seen = site.node, scope.seen(site.node)
    if isinstance(node, ast.Call):
        yield from _without_the_step(node, scope)
        yield from _with_other_dims(node, scope)
        yield from _with_other_options(node, scope)
        yield from _with_other_functions(node, scope)
    elif isinstance(node, ast.Attribute) and _is_tensor(node.value, scope):
        yield Slip.EXTRA, scope.text(node.value)  # such as `.data` or `.T`
    elif isinstance(node, ast.Constant) and isinstance(node.value, bool):
        yield Slip.CONSTANT, repr(not node.value)
    if seen and seen.type in ("method", "builtin_function_or_method"):
        yield from wrapped(site, Slip.MISSING, "_()")
    if seen and _is_stored(site):
        if seen.type in vocabulary.SHARED:
            yield from wrapped(site, Slip.SHARED, vocabulary.DEEP_COPY)
        if site.statement.made[0].text.startswith("self."):
            yield from wrapped(site, Slip.TYPE, *vocabulary.REGISTERED.get(seen.type, ()))


def general(site: Site, scope: Scope) -> Iterator[Rewrite]:
    """Yield the replacements that NumPy code gets too, where they make sense for tensors."""
    if (seen := scope.seen(site.node)) and seen.type == "int" and site.text in scope.integers:
        beside = [other.text for other in site.statement.sites if other.text in scope.arrays]
        yield from rewrites(Slip.NAME, (f"{name}.shape[-1]" for name in beside))
    if isinstance(site.node, ast.Call):
        yield from _with_other_layers(site.node, scope)
        yield from _with_other_activations(site.node, scope)
    if not _is_a_dim(site):
        found = _for_tensors(replacements(site, scope), site, scope)
        yield from islice(found, _FIRST_CONSTANTS if isinstance(site.node, ast.Constant) else None)


def forgotten_steps(site: Site, scope: Scope) -> Iterator[Rewrite]:
    """Yield a value with one more step, such as `.long()`, a factor, a ReLU or a layer."""
    seen = scope.seen(site.node)
    if not (seen and _is_worth_wrapping(site, scope)):
        return
    if seen.type == "tuple":  # such as an LSTM's state
        yield from wrapped(site, Slip.MISSING, "tuple(part.detach() for part in _)")
    if site.parent is None and seen.shape is not None:
        for name in scope.numbers[:_MOST_FACTORS]:
            yield from wrapped(site, Slip.MISSING, f"_ / {name}", f"_ * {name}")
    if isinstance(site.node, ast.Call) and vocabulary.WITH_WEIGHTS.fullmatch(seen.type):
        yield from wrapped(site, Slip.MISSING, *vocabulary.NEXT_LAYERS)
    if seen.type in TENSORS:
        yield from _steps_of_a_tensor(site, len(seen.shape or ()), scope)


def forgotten_arithmetic(site: Site, scope: Scope) -> Iterator[Rewrite]:
    """Yield the additions that NumPy code gets too, such as a factor, and rarer constants."""
    if _holds_numbers(site, scope):
        yield from _for_tensors(additions.additions(site, scope), site, scope)
    yield from additions.inner_parts(site, scope)
    if isinstance(site.node, ast.Constant) and not _is_a_dim(site):
        found = _for_tensors(replacements(site, scope), site, scope)
        yield from islice(found, _FIRST_CONSTANTS, None)


def rarest(site: Site, scope: Scope) -> Iterator[Rewrite]:
    """Yield the rarer additions that NumPy code gets too, such as a term or an index."""
    if _holds_numbers(site, scope) or not site.parent:
        yield from _for_tensors(additions.rarer_additions(site, scope), site, scope)


def _steps_of_a_tensor(site: Site, rank: int, scope: Scope) -> Iterator[Rewrite]:
    if scope.trace.outcome.raised:
        yield from from_templates(site, vocabulary.CONVERSIONS)
    reshapings = vocabulary.RESHAPINGS if scope.is_misshapen else {}
    for least_rank, templates in [*reshapings.items(), *vocabulary.STEPS.items()]:
        if rank >= least_rank:
            yield from from_templates(site, templates)
    if rank:
        for name in _layers(scope):
            yield Slip.MISSING, f"{name}({site.text})"


def _without_the_step(node: ast.Call, scope: Scope) -> Iterator[Rewrite]:
    """Yield the tensor that a call acts on, such as the `x` of `x.detach()` or `F.softmax(x)`."""
    for operand in calls.operands_of(node, scope):
        if _is_tensor(operand, scope):
            yield Slip.EXTRA, scope.text(operand)
            return


def _with_other_dims(node: ast.Call, scope: Scope) -> Iterator[Rewrite]:
    """Yield a call with another dimension in place of one, or with one where it has none."""
    name, given = last_name(node.func), calls.arguments_of(node, scope)
    if name not in vocabulary.TAKE_A_DIM:
        return
    ranks = [len(scope.shape(operand) or ()) for operand in calls.operands_of(node, scope)]
    rank = max(ranks, default=0) or 3
    dims = [dim for dim in (-1, 1, 0, -2, 2) if -rank <= dim < rank + name.endswith("unsqueeze")]
    places = [i for i, text in enumerate(given) if re.fullmatch(r"(\w+=)?-?\d", text)]
    for i in places:
        keyword = given[i].rstrip("-0123456789")
        for dim in dims:
            yield _call(node, [*given[:i], f"{keyword}{dim}", *given[i + 1 :]], scope)
        yield _call(node, given[:i] + given[i + 1 :], scope)
        for j in places[: places.index(i)] if name == "permute" else ():
            yield _call(node, swapped(given, i, j), scope)
    if not places:
        keyword = "start_dim" if name.lower() == "flatten" else "dim"
        for dim in dims:
            yield _call(node, [*given, f"{keyword}={dim}"], scope)


def _with_other_options(node: ast.Call, scope: Scope) -> Iterator[Rewrite]:
    """Yield a call without one of its keyword arguments, or with one that is often forgotten."""
    given = calls.arguments_of(node, scope)
    for i in range(len(node.args), len(given)):
        yield _call(node, given[:i] + given[i + 1 :], scope)
    for option in vocabulary.options_of(last_name(node.func)):
        keyword, _, value = option.partition("=")
        others = [text for text in given if not text.startswith(f"{keyword}=")]
        for text in scope.of_type(*TENSORS) if value == "_" else [value]:
            yield _call(node, [*others, f"{keyword}={text}"], scope)


def _with_other_functions(node: ast.Call, scope: Scope) -> Iterator[Rewrite]:
    """Yield a call of a function that is easily confused with this one, or its in-place twin."""
    name, given = last_name(node.func), ", ".join(calls.arguments_of(node, scope))
    owner = calls.function_of(node, scope).removesuffix(name)
    others = siblings(name, vocabulary.FAMILIES)
    if name.endswith("_"):
        others = [name[:-1], *(f"{other}_" for other in siblings(name[:-1], vocabulary.FAMILIES))]
    elif isinstance(scope.statement.node, ast.Expr) and _is_tensor(node, scope):
        others = [f"{name}_", *others]
    for other in others:
        yield Slip.FUNCTION, f"{owner}{other}({given})"


def _with_other_layers(node: ast.Call, scope: Scope) -> Iterator[Rewrite]:
    """Yield a call of another of the module's layers, such as `self.key(x)` for `self.query(x)`."""
    layers, given = _layers(scope), ", ".join(calls.arguments_of(node, scope))
    if scope.text(node.func) in layers:
        yield from rewrites(Slip.NAME, (f"{name}({given})" for name in layers))


def _with_other_activations(node: ast.Call, scope: Scope) -> Iterator[Rewrite]:
    """Yield each activation in place of a call that takes one tensor, and keeps its shape."""
    operands = [one for one in calls.operands_of(node, scope) if scope.text(one) != "self"]
    if len(operands) != 1 or node.keywords or not _is_tensor(operands[0], scope):
        return
    if scope.shape(node) and scope.shape(node) == scope.shape(operands[0]):
        operand = scope.trace.outline.by_node[operands[0]]
        yield from wrapped(operand, Slip.FUNCTION, *vocabulary.ACTIVATIONS)


def _for_tensors(found: Iterable[Rewrite], site: Site, scope: Scope) -> Iterator[Rewrite]:
    """Put NumPy's edits into PyTorch's terms, and drop those that cannot work."""
    own = scope.seen(site.node)
    if own and own.type in NOT_DATA and not isinstance(site.node, ast.Attribute):
        return
    has_tensors = any(_is_tensor(part.node, scope) for part in site.walk())
    already = len(_ONLY_IN_NUMPY.findall(site.text))
    for slip, text in found:
        if own and (other := scope.variables.get(text)) and _kind(other.type) != _kind(own.type):
            continue
        if has_tensors and slip is not Slip.FUNCTION:
            text = _SAME_IN_TORCH.sub(f"{vocabulary.TORCH}.", text)
        if not (has_tensors and len(_ONLY_IN_NUMPY.findall(text)) > already):
            yield slip, text


def _kind(type_name: str) -> str:
    """Return a name that is shared by the types which a student may take for each other."""
    return "numbers" if type_name in (*TENSORS, "int", "float") else type_name


def _call(node: ast.Call, arguments: list[str], scope: Scope) -> Rewrite:
    return Slip.ARGUMENT, f"{calls.function_of(node, scope)}({', '.join(arguments)})"


def _layers(scope: Scope) -> list[str]:
    """List the attributes of `self` that may be layers."""
    return [name for name in vocabulary.objects(scope) if name.startswith("self.")]


def _is_tensor(node: ast.AST, scope: Scope) -> bool:
    seen = scope.seen(node)
    return bool(seen and seen.type in TENSORS)


def _holds_numbers(site: Site, scope: Scope) -> bool:
    return scope.shape(site.node) is not None and not _is_a_dim(site)


def _is_stored(site: Site) -> bool:
    """Say whether an expression is all that a statement assigns, or adds to a list."""
    if not site.statement.made:
        return False
    if isinstance(site.statement.node, ast.Expr):
        return bool(site.parent and not site.parent.parent and site is site.parent.children[-1])
    return site.parent is None and isinstance(site.statement.node, ast.Assign | ast.AnnAssign)


def _is_a_dim(site: Site) -> bool:
    """Say whether an expression is a literal argument for which `commonest` tries others."""
    if site.parent and isinstance(site.parent.node, ast.UnaryOp):
        site = site.parent
    call = site.parent.node if site.parent else None
    is_literal = re.fullmatch(r"-?\d|True|False", site.text)
    is_in_a_call = isinstance(call, ast.Call) and last_name(call.func) in vocabulary.TAKE_A_DIM
    return bool(is_literal and is_in_a_call)


def _is_worth_wrapping(site: Site, scope: Scope) -> bool:
    """Say whether a step that is added here is not also tried where the value is worked out."""
    if additions.is_no_data(site, scope):
        return False
    if not isinstance(site.node, ast.Name):
        return not (site.parent is None and isinstance(site.statement.node, ast.Expr))
    function = site.statement.function
    readers = [other for other in function.statements if site.text in map(_text, other.sites)]
    setters = [other for other in function.statements if site.text in map(_text, other.made)]
    is_assigned = [isinstance(one.node, ast.Assign) and len(one.made) == 1 for one in setters]
    return not (is_assigned == [True] and len(readers) == 1)


def _text(site: Site) -> str:
    return site.text
