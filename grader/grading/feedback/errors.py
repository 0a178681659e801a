"""Puts a student's exception into plain words."""

import re

from grader.checks.signature import Signature
from grader.grading.feedback import tensor_errors
from grader.grading.feedback.tracing import Trace
from grader.grading.shown_call import IndirectCall
from grader.runner.protocol import Raised
from grader.submission.definition import Definition
from grader.submission.naming import split_name
from grader.submission.project import Project

_MAY_BE_RIGHT = " Your mathematics may well be right."
_INSTALL = "Install that module, hand it in with your work, or do without it."
_SHAPES = (
    r"broadcast|not aligned|mismatch in its core dimension|does not have enough dimensions"
    r"|all the input arrays? |shape mismatch|" + tensor_errors.CLASHING_SHAPES
)
_REMOVED = {
    "float": "NumPy 1.24 removed `np.float`: write `float`.",
    "int": "NumPy 1.24 removed `np.int`: write `int`.",
    "float_": "NumPy 2 removed `np.float_`: write `np.float64`.",
    "mat": "NumPy 2 removed `np.mat`: write `np.asmatrix`, or use plain arrays and `@`.",
    "asscalar": "NumPy 1.23 removed `np.asscalar(a)`: write `a.item()`.",
    "asfarray": "NumPy 2 removed `np.asfarray`: write `np.asarray(a, float)`.",
    "product": "NumPy 2 removed `np.product`: write `np.prod`.",
    "Inf": "NumPy 2 removed `np.Inf`: write `np.inf`.",
    "NaN": "NumPy 2 removed `np.NaN`: write `np.nan`.",
}
_ADVICE = (
    *tensor_errors.ADVICE,
    (r"'DataFrame' .* attribute 'applymap'", "pandas 3 removed `applymap`: write `map`."),
    (r"'(DataFrame|Series)' .* attribute 'append'", "pandas 2 removed `append`: use `pd.concat`."),
    (r"'(DataFrame|Series)' .* 'iteritems'", "pandas 2 removed `iteritems`: write `items`."),
    (r"name 'xrange'", "Python 3 removed `xrange`: write `range`." + _MAY_BE_RIGHT),
    (
        r"'x0' must only have one dimension",
        "Since SciPy 1.11 the starting point `x0` must be 1-D: flatten it with `.ravel()`."
        + _MAY_BE_RIGHT,
    ),
    (
        r"only (0-dimensional|length-1|size-1) arrays|setting an array element with a sequence",
        "An array is used where one number is needed. To work on every entry, use NumPy's "
        "functions. If it has just one entry, take that out with `.item()`: recent NumPy no longer "
        "does so for you.",
    ),
    (r"Missing parentheses in call to 'print'", "That is Python 2; Python 3 writes `print(x)`."),
    (
        r"invalid non-printable character",
        "That is an invisible character, as comes from pasting out of a web page. Type the line "
        "again, with its indent.",
    ),
    (
        r"invalid character '",
        "Pasting from a page or a PDF brings in look-alikes. Type it again from the keyboard.",
    ),
    (r"input\(\) was called", "Nobody is there to type: take the values from the arguments."),
    (_SHAPES, "Two arrays' shapes do not fit together."),
    (
        r"objective function must return a scalar",
        "If the function that is minimised returns both a cost and a gradient, tell `minimize` so "
        "with `jac=True`.",
    ),
    (r"truth value of an array", "`if`, `and` and `or` take one value, and this is an array."),
    (r"'bitwise_xor'|operand type\(s\) for \^", "In Python a power is `**`, not `^`."),
    (r"Cannot cast ufunc", "An integer array cannot be given fractions in place."),
)


def needs_a_trace(raised: Raised) -> bool:
    """Say whether to rerun the call, recording its values, in order to explain this exception.

    That helps for an error about array shapes, and for a NameError or AttributeError that has no
    explanation yet.
    """
    is_unknown = raised.type in ("NameError", "AttributeError") and not raised.because
    return is_unknown or _is_about_shapes(raised)


def _is_about_shapes(raised: Raised) -> bool:
    return bool(re.search(f"{_SHAPES}|{tensor_errors.WRONG_SHAPE}", raised.message))


def explain(
    raised: Raised,
    signature: Signature,
    definition: Definition,
    project: Project,
    trace: Trace | None = None,
    indirect: IndirectCall | None = None,
) -> str:
    """Tell the student what an exception means, and where in their code it was raised.

    `indirect` is the call that raised it, if that ran an author's script or took gradients.
    """
    places = project.places(raised.frames)
    where = f" at {places[-1]}" if places else _outside(raised, definition, indirect)
    if raised.layer and _is_about_shapes(raised):
        return f"The shapes do not fit together{where}: {raised.layer[:300]}."
    if trace and (told := _from_trace(raised, where, trace)):
        return told
    summary = _summary(raised)
    if raised.kind == "forbidden":
        return f"`{definition.title}` was refused{where}. {_refusal(raised)}"
    if raised.kind == "import":
        return f"An import failed{where}: {summary}. {_INSTALL}"
    if raised.type == "SyntaxError":
        return f"There is a syntax error{where}: {summary}.{_advice(raised)}"
    if not where and _is_a_wrong_call(raised):
        return _other_parameters(summary, signature, definition)
    if raised.type == "SystemExit":
        return f"`{definition.title}` called `exit`{where}, instead of returning."
    if raised.name and (raised.type == "NameError" or raised.because) and not _advice(raised):
        return _undefined(raised, where, project)
    summary = f": {summary}" if summary else ""
    return f"{raised.type[:80]} was raised{where}{summary}.{_advice(raised)}"


def meaning(raised: Raised) -> str:
    """Describe an exception and add any advice, without saying where it was raised."""
    if raised.kind == "forbidden":
        return _refusal(raised)
    summary = f": {_summary(raised)}" if _summary(raised) else ""
    advice = f" {_INSTALL}" if raised.kind == "import" else _advice(raised)
    return f"{raised.type[:80]}{summary}.{advice}"


def _outside(raised: Raised, definition: Definition, indirect: IndirectCall | None) -> str:
    """Return a phrase that says where an exception was raised, if not in the student's code."""
    if indirect is None or raised.earlier:
        return ""
    if indirect.script:
        return f" in the check's own code, which uses your `{definition.title}`"
    if _is_a_wrong_call(raised):
        return ""
    return f" while gradients were taken through `{definition.title}`"


def _is_a_wrong_call(raised: Raised) -> bool:
    return raised.type == "TypeError" and "argument" in _summary(raised)


def _summary(raised: Raised) -> str:
    """Return the first line of an exception's message, less any advice that is for experts."""
    first = raised.message[:500].split("\n")[0]
    return re.split(tensor_errors.FOR_EXPERTS, first)[0].rstrip(". :")


def _from_trace(raised: Raised, where: str, trace: Trace) -> str:
    """Explain an exception from the trace: the array shapes that clash, or the misspelt name.

    Return "" if the trace shows neither. `where` is a phrase that says where it was raised.
    """
    again = trace.outcome.raised
    if not again or (again.type, again.frames[-1:]) != (raised.type, raised.frames[-1:]):
        return ""
    if re.search(_SHAPES, raised.message) and (shapes := trace.describe_shapes()):
        return f"The shapes do not fit together{where}: {shapes}."
    if re.search(tensor_errors.WRONG_SHAPE, raised.message) and (shapes := trace.describe_arrays()):
        return f"{raised.type[:80]} was raised{where}: {_summary(raised)}. Here {shapes}."
    if again.near and again.near.replace(".", "").isidentifier() and not _advice(raised):
        return f"There is no `{str(again.name)[:80]}`{where}. Did you mean `{again.near[:80]}`?"
    return ""


def _other_parameters(summary: str, signature: Signature, definition: Definition) -> str:
    """Explain that the function does not take the arguments with which it is called."""
    title = definition.title
    for parameter, name in zip(signature.parameters, signature.takes, strict=True):
        if name in signature.optional and "missing" in summary and f"'{parameter}'" in summary:
            return f"`{title}` is called here without `{parameter}`, which needs a default."
    return (
        f"Your `{title}` takes ({', '.join(definition.parameters)}), but it is called as "
        f"`{split_name(signature.name)[1]}({', '.join(signature.parameters)})`."
    )


def _undefined(raised: Raised, where: str, project: Project) -> str:
    """Explain why a global that the function uses has no value."""
    opening = f"The global `{str(raised.name)[:80]}` is used{where}, but"
    if raised.because is None:
        return f"{opening} nothing defines it. Is it misspelt, or not imported, or an argument?"
    cause = raised.because.root()
    places = project.places(cause.frames)
    line = places[0] if places else "an earlier line"
    is_the_function = raised.kind == "undefined"
    mend = "" if is_the_function else "A function should take its data from its arguments."
    if cause.kind == "import" or cause.type == "ModuleNotFoundError":
        mend = _INSTALL
    elif cause.type == "ImportError":  # The module is the student's own, and lacks a name.
        mend = "Is it misspelt in that module, or not written yet?"
    elif cause.kind == "forbidden":
        return f"{opening} it has no value, because {line} was refused. {_refusal(cause)}"
    elif cause.type == "SyntaxError" or _advice(cause):
        mend = _advice(cause).strip()
    summary = cause.message[:200].splitlines()[0] if cause.message else ""
    failure = f"{line} failed ({cause.type[:80]}: {summary})"
    return f"{opening} it has no value, because {failure}. {mend}".rstrip()


def _refusal(raised: Raised) -> str:
    """Return a message about something that the grader did not allow the code to do."""
    what = raised.message[:300].rstrip(". ")
    if raised.type != "Forbidden":
        what = f"The system denied it ({raised.type[:80]}: {what})"
    return f"{what}. The same rules hold on your own machine and when the class is graded."


def _advice(raised: Raised) -> str:
    """Return advice on a well-known error message, with a leading space, or "" if there is none."""
    removed = re.search(r"'numpy' has no attribute '(\w+)'|`np\.(\w+)` was removed", raised.message)
    if removed and (mend := _REMOVED.get(removed[1] or removed[2])):
        return f" {mend}{_MAY_BE_RIGHT}"
    for pattern, text in _ADVICE:
        if re.search(pattern, raised.message):
            return f" {text}"
    return ""
