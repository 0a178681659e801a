"""Runs one check on the reference, and records all that grading will need of it."""

from contextlib import suppress
from dataclasses import replace

from grader.authoring.keys.solution import Solution
from grader.checks.case import Case
from grader.checks.check import Check
from grader.checks.draw import Inputs
from grader.checks.failure import CallFault
from grader.checks.key import FrozenCases
from grader.checks.proxy import FunctionProxy, Version
from grader.checks.recording import Recorded, Recording
from grader.checks.task import Task
from grader.runner.remote import Budget, Noted


def freeze(reference: Solution, task: Task, check: Check, inputs: list[Inputs]) -> FrozenCases:
    recordings: dict[tuple[str, float, str], Recording] = {}
    uses, calls = set(), list[bytes]()

    def others(name: str, version: Version, budget: Budget) -> FunctionProxy:
        uses.add(name)
        proxy = replace(reference.other(name, version, budget), others=others)
        if version == "as_written":
            return proxy
        return replace(proxy, remote=Recorded(proxy.remote, name, recordings))

    proxy = reference.proxy(task, check.seconds, others)
    expected = _answers(check, replace(proxy, remote=Noted(proxy.remote, calls)), inputs)
    # Once more, as it will be for a student whose earlier tasks are faulty, to record those.
    if from_reference := {earlier.name: True for earlier in task.signature.after if earlier.parts}:
        for one, answers in zip(inputs, expected, strict=True):
            with suppress(CallFault):
                again = replace(
                    reference.proxy(task, check.seconds, others), from_reference=from_reference
                )
                check.judge(again, Case(**one), answers)
    return FrozenCases(inputs, expected, list(recordings.values()), calls, sorted(uses))


def _answers(check: Check, reference: FunctionProxy, inputs: list[Inputs]) -> list[list[object]]:
    cases = [Case(**one) for one in inputs]
    expected = []
    for case in cases:
        try:
            expected.append(check.expected(reference, case))
        except CallFault as fault:
            fault.case = case
            raise
    for case, answers in zip(cases, expected, strict=True):
        if failure := check.judge(reference, case, answers):
            unmet = failure.fault or CallFault(failure.reason)
            unmet.case = case
            raise unmet
    return expected
