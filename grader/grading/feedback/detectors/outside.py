"""Things outside the function that may be upsetting it."""

import ast

from grader.grading.feedback.experiments import Experiments
from grader.submission.module import Module
from grader.submission.names import Declaration, Import


def reads_a_global(experiments: Experiments, part: str) -> str | None:
    function, module = experiments.definition.function, experiments.definition.module
    if function is None:
        return None
    read = module.uses(function).names
    for node in ast.walk(function):
        if isinstance(node, ast.Name) and node.id in read and _is_variable(module, node.id):
            return (
                f"It reads the global `{node.id}` ({module.source.place(node.lineno)}), which does "
                "not follow the arguments that it is given."
            )
    return None


def helper_alters_an_argument(experiments: Experiments, part: str) -> str | None:
    for name in experiments.verdict.helpers:
        theirs = experiments.verdicts[name].attempt
        is_called = theirs and name not in experiments.attempt.stood_in
        if theirs and is_called and any(outcome.changed for outcome in theirs.outcomes.values()):
            return (
                f"It calls `{theirs.compiled.definition.title}`, which changes an argument in "
                "place, so look there first."
            )
    return None


def _is_variable(module: Module, name: str) -> bool:
    """Of the script, that is. Functions, and constants such as EPSILON, are innocent."""
    setter = module.bindings.get(name)
    if setter is None or isinstance(setter, Declaration | Import):
        return False
    if isinstance(getattr(setter, "value", None), ast.Lambda | ast.Attribute | ast.Name):
        return False
    code = module.source.place(setter.lineno).code.lower()
    return not ("eps" in code or "e-" in code or (name.isupper() and len(name) > 1))
