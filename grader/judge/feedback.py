"""Turns one function's failures into what a teaching assistant would say about them."""

from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace

from grader import course
from grader.authoring.checks import Check, Failure, Value
from grader.authoring.show import show
from grader.authoring.task import Task
from grader.judge import behaviour, clues
from grader.judge.attempt import Attempt
from grader.judge.explain import explain, places
from grader.judge.marking import Marking
from grader.key import Behaviour, Key, KnownMistake
from grader.result import CheckResult, Evidence, Place, Status


def verdict(task: Task, check: Check, status: Status, message: str = "") -> CheckResult:
    return CheckResult(
        id=check.id,
        function=task.name,
        kind=check.kind,
        title=check.title,
        extra=task.extra,
        status=status,
        score=check.points if status == "passed" else 0,
        max_score=check.points,
        message=message,
    )


def for_missing(task: Task, marking: Marking) -> list[CheckResult]:
    takes = task.signature.takes
    message = f"`{task.name}` is not attempted: no function has that name."
    if meant := marking.session.locator.likely_meant(task.spellings, len(takes)):
        message = (
            f"No function is called `{task.name}`. Your `{meant.name}` ({meant.place}) looks "
            f"meant: rename it, and have it take ({', '.join(takes)})."
        )
    status: Status = "failed" if meant and not task.extra else "not_attempted"
    results = [verdict(task, check, status, message) for check in task.checks]
    return folded([replace(results[0], place=meant.place if meant else None), *results[1:]])


def blamed(result: CheckResult, helpers: Sequence[CheckResult]) -> CheckResult:
    """The check, failed for the first fault among a helper's results."""
    fault = next(one for one in helpers if one.status != "passed")
    return replace(
        result,
        status="failed" if fault.status in ("not_attempted", "blocked") else fault.status,
        score=0,
        message=(
            f"The fault is in the `{fault.function}` that it calls, and costs this one check. "
            f"{fault.message}"
        ),
        mistake=fault.mistake,
        place=fault.place,
        evidence=fault.evidence,
    )


def folded(results: Sequence[CheckResult]) -> list[CheckResult]:
    """Each distinct named mistake is a complaint. Other failures go under the first complaint."""
    failed = [result for result in results if result.status != "passed" and result.cause is None]
    named = {result.mistake: result for result in reversed(failed) if result.mistake}
    # A crash is no consequence of a wrong value, and neither is the grader's own fault.
    serious = [r for r in failed if r.status in ("timeout", "crashed", "grader_error")]
    leads = [r for r in failed if r in serious or r is named.get(r.mistake or "")] or failed[:1]
    causes = {r.id: named.get(r.mistake or "", leads[0]).id for r in failed if r not in leads}
    return [replace(r, cause=causes[r.id]) if r.id in causes else r for r in results]


class Feedback:
    def __init__(self, attempt: Attempt, marking: Marking, key: Key) -> None:
        self._attempt = attempt
        self._task = attempt.task
        self._marking = marking
        self._known = [mistake for mistake in key.mistakes if mistake.function == self._task.name]
        self._public = key.public
        self._advice: dict[str, tuple[KnownMistake | None, list[str]]] = {}

    @cached_property
    def _probes(self) -> behaviour.Probes:
        return behaviour.probes_of(self._task, self._public)

    @cached_property
    def _behaviour(self) -> Behaviour:
        f = self._attempt.function
        return {part: behaviour.observe(f, probes) for part, probes in self._probes.items()}

    def fingerprint(self) -> str | None:
        failures = self._attempt.failures
        if not failures or not self._attempt.usable:
            return None
        faults = [failure.fault for failure in failures.values()]
        errors = [fault.raised.type for fault in faults if fault and fault.raised]
        values = [c.id for c in self._task.checks if c.kind == "value" and c.id in failures]
        return behaviour.fingerprint(self._behaviour, [*errors[:1], *(values or failures)])

    def results(self) -> list[CheckResult]:
        return [self._result(check) for check in self._task.checks]

    def _result(self, check: Check) -> CheckResult:
        if error := self._attempt.errors.get(check.id):
            slip = course.blame(error, self._marking.session.assignment.folder.parent)
            message = f"The check itself failed, so this work is not graded. {slip}"
            return verdict(self._task, check, "grader_error", message)
        if not (failure := self._attempt.failures.get(check.id)):
            return verdict(self._task, check, "passed")
        fault, found, project = failure.fault, self._attempt.found, self._marking.session.project
        trace = places(project, fault.raised) if fault and fault.raised else ()
        sentences = [failure.message]
        if fault and fault.raised and not fault.message:
            sentences = [explain(fault.raised, self._task.signature, found, project)]
        mistake = None
        if isinstance(check, Value) and not (fault and (fault.final or fault.status == "blocked")):
            if check.part not in self._advice:
                self._advice[check.part] = self._diagnose(check.part, failure)
            mistake, hints = self._advice[check.part]
            if mistake:
                sentences = [mistake.idea, *sentences, mistake.question]
            sentences += hints
        status = fault.status if fault else "failed"
        return replace(
            verdict(self._task, check, status, " ".join(filter(None, sentences))),
            mistake=mistake.name if mistake else None,
            place=trace[-1] if trace else found.place,
            evidence=self._evidence(failure, trace) if status == "failed" else None,
        )

    def _diagnose(self, part: str, failure: Failure) -> tuple[KnownMistake | None, list[str]]:
        attempt, probes, seen = self._attempt, self._probes[part], self._behaviour[part]
        self._marking.session.worker.allow(None)
        if attempt.faulty_helpers and not self._independent_of_helpers(part):
            return None, []
        mistake = behaviour.recognise(part, self._behaviour, self._probes, self._known)
        raised = failure.fault.raised if failure.fault else None
        if raised and raised.type in ("SyntaxError", "NameError"):
            return None, []
        seen_in_calls = clues.in_the_calling(self._task, attempt.found, attempt.function, probes)
        hint = seen_in_calls or (
            ""
            if mistake
            else clues.in_the_order_returned(self._task, attempt.function, probes)
            or clues.in_the_numbers(self._task, probes, seen)
        )
        meddling = [
            f"It calls `{name}`, which changes an argument in place, so look there first."
            for name in attempt.meddlers
        ]
        return mistake, [*([] if mistake else meddling), hint, clues.in_the_globals(attempt.found)]

    def _independent_of_helpers(self, part: str) -> bool:
        probes = self._probes[part]
        without = behaviour.observe(self._marking.without(self._attempt), probes)
        return all(
            one.well_shaped and behaviour.alike(one, other, probe.check)
            for probe, one, other in zip(probes, self._behaviour[part], without, strict=True)
        )

    def _evidence(self, failure: Failure, trace: tuple[Place, ...]) -> Evidence:
        got = failure.fault.got if failure.fault else None
        inputs = vars(failure.case)
        return Evidence(
            inputs={
                name: show(inputs[name]) for name in self._task.signature.takes if name in inputs
            },
            expected=failure.expected,
            actual=failure.actual if got is None else show(got),
            entries=failure.entries,
            traceback=trace,
            shrunk=failure.shrunk,
        )
