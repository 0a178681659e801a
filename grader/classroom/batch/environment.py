"""Doubts about a mark that the grading machine, and not the student, may have caused."""

from grader.classroom.batch.record import Record
from grader.classroom.doubt import Doubt
from grader.result import Circumstance


def doubts(record: Record) -> list[Doubt]:
    """List the reasons to think that this machine, and not the student, caused a loss."""
    if record.status == "grader_error":
        step = "Run the batch again. If that does not help, mend the cause or give an override."
        return [Doubt("machine", "Their work could not be graded.", step, detail=record.problem)]
    functions: dict[Circumstance, dict[str, None]] = {}
    for check in record.checks:
        for circumstance in check.circumstances:
            functions.setdefault(circumstance, {})[f"`{check.function}`"] = None
    return [_doubt(one, f"In {', '.join(names)}.") for one, names in functions.items()]


def _doubt(circumstance: Circumstance, where: str) -> Doubt:
    if circumstance.kind == "missing_module":
        return _of_missing_module(circumstance.name, where)
    if circumstance.kind == "refusal":
        return _of_refusal(circumstance.name, where)
    return _of_version(circumstance, where)


def _of_missing_module(name: str, where: str) -> Doubt:
    if not name:
        why = "They lost points on hidden cases for a module that the grading machine lacks."
        step = "`grade show` names it. If you allow it, install it and run the batch again."
        return Doubt("machine", why, step, "missing modules on hidden cases", where)
    why = f"They lost points in code that uses `{name}`, a module that the grading machine lacks."
    # A student chose the name, and it may be a file of their own that they did not hand in.
    step = "If it is a library that you trust, install it and run the batch again."
    return Doubt("machine", why, step, f"missing module {name}", where)


def _of_refusal(action: str, where: str) -> Doubt:
    why = f"They lost points because graded code may not {action or 'make some system calls'}."
    step = "Read their report, and give an override if the work is right."
    return Doubt("machine", why, step, "refusals", where)


def _of_version(one: Circumstance, where: str) -> Doubt:
    why = f"They lost points in a way that another version of {one.title} may explain."
    if one.installed:
        why += f" The grading machine has {one.installed}."
    step = "Read their report, and give an override if the work is right under their version."
    if one.authors:
        step = f"Run the batch again with the author's {one.title} {one.authors}. Or {step.lower()}"
    detail = f"{where} Their files record {one.students}." if one.students else where
    return Doubt("version", why, step, f"version of {one.title}", detail)
