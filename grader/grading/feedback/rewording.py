"""Fits the words of a failure to the student's own code and stub, so that none of them is false."""

import ast
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from grader.checks.assignment import Assignment
from grader.checks.case import Case
from grader.checks.course import stub_of
from grader.checks.signature import Signature
from grader.grading.feedback.experiments import Experiments
from grader.grading.feedback.outline import SourceFunction
from grader.grading.wording import in_words
from grader.reason import Reason, because
from grader.submission.naming import split_name


def in_their_terms(experiments: Experiments, reason: Reason, case: Case) -> str:
    """Put into words why a function failed on a case."""
    if reason.code == "returned_none":
        return _why_none(experiments, reason, case)
    data = dict(reason.data)
    if "returns" in data and reason.code != "missing_result" and _returns_them(experiments):
        del data["returns"]
    signature = experiments.task.signature
    is_the_result = signature.returned == [data.get("name")]
    words = _words_in_the_stub(experiments.session.assignment) if is_the_result else None
    if words and data["name"] not in words:
        function = split_name(signature.name)[1].rpartition(".")[2]
        parameters = ", ".join(signature.parameters) if len(signature.parameters) < 4 else "…"
        data["name"] = f"{function}({parameters})"
    return in_words(because(reason.code, **data))


def under_the_stubs_names(signature: Signature, inputs: Mapping[str, Any]) -> dict[str, Any]:
    """Rename a case's inputs as the function's parameters are named.

    An input of an earlier call that has such a name itself is told apart, as in "X in fit".
    """
    names = dict(zip(signature.takes, signature.parameters, strict=True))
    for name in inputs:
        if name not in names and name in signature.parameters:
            takers = [earlier.name for earlier in signature.after if name in earlier.takes]
            names[name] = f"{name} in {takers[-1].rpartition('.')[2] if takers else 'the check'}"
    return {names.get(name, name): value for name, value in inputs.items()}


@lru_cache(8)
def _words_in_the_stub(assignment: Assignment) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", " ".join(stub_of(assignment).values())))


def _function(experiments: Experiments) -> SourceFunction | None:
    outline, definition = experiments.tracer.outline, experiments.definition
    return outline.function(definition.function or definition.statement) if outline else None


def _returns_them(experiments: Experiments) -> bool:
    """Say whether the function has a `return` of as many things as the stub's."""
    function = _function(experiments)
    for statement in function.returns if function else ():
        value = statement.sites[-1].node if statement.sites else None
        count = len(value.elts) if isinstance(value, ast.Tuple) else 1
        if value and count == len(experiments.task.signature.returned):
            return True
    return False


def _why_none(experiments: Experiments, reason: Reason, case: Case) -> str:
    """Say that a function returned None. Ask whether `return` is missing only if it has none."""
    function = _function(experiments) if reason.data["function"] == experiments.task.name else None
    if function is None or not any(statement.sites for statement in function.returns):
        return in_words(reason)
    opening = f"`{reason.data['function']}` returned None."
    trace = experiments.tracer.trace(case)
    if trace is None:
        return opening
    for statement in function.returns:
        if trace.at(statement.passing):
            return f"{opening} The `return` at {statement.place} has no value."
        seen = trace.at(statement.sites[-1]) if statement.sites else None
        if seen and seen.type == "NoneType":
            value = statement.sites[-1]
            return f"{opening} That is the value of `{value.written}` at {value.place}."
    if trace.run_off(function):
        return f"{opening} On this input it gets to its end without meeting a `return`."
    return opening
