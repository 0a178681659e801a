"""Finds the faulty line of a function that fails an imported test.

The test is run again as an ordinary check's rule would be, with each call of that function passed
to the runner. The usual search can then try its edits, and no answer need be stored for it.
"""

import ast
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import msgspec

from grader.checks.case import Case
from grader.checks.check import Check
from grader.checks.failure import CallFault, Failure
from grader.checks.imported import ImportedTest
from grader.checks.key import FrozenCases, Key
from grader.checks.notebook_task import no_inputs
from grader.checks.proxy import FunctionProxy
from grader.checks.signature import Signature, declare
from grader.checks.task import Task
from grader.grading.feedback.experiments import Experiments, MarkedWork
from grader.grading.feedback.pointing import Pointer
from grader.grading.feedback.sizes import SizeBudgets
from grader.grading.marking.checking import failed
from grader.grading.marking.verdict import Attempt, CheckVerdict, Screening, Verdict
from grader.grading.notebook import tests
from grader.grading.notebook.running import NotebookRun
from grader.grading.notebook.verdicts import TaskVerdict
from grader.reason import because
from grader.result import Clue, Place
from grader.runner.protocol import Outcome, Raised
from grader.runner.remote import Stopped
from grader.submission import names
from grader.submission.definition import Definition
from grader.values import codec

_MOST_SEARCHES = 3  # for a submission
_MOST_REPLAYS = 400  # of tests, in one search


@dataclass(frozen=True, kw_only=True, eq=False)
class _Replay(Check):
    """A check that runs an imported test again, on another version of one function."""

    kind = "property"
    replay: Callable[[FunctionProxy], tuple[bool, Case | None]]

    def _compare(self, proxy: FunctionProxy, case: Case, expected: list[Any]) -> Failure | None:
        return None if self.replay(proxy)[0] else Failure(case, because("other_output"))


class Searcher:
    """Searches the functions of one submission, whose run is still open."""

    def __init__(self, run: NotebookRun, key: Key, permits: tests.Permits) -> None:
        self._run = run
        self._key = key
        self._permits = permits
        self._pointer = Pointer(search=True)
        self._searches_left = _MOST_SEARCHES
        self._replays_left = 0

    def suspects(self, marked: TaskVerdict, lead: CheckVerdict) -> dict[Place, Clue]:
        """Return the lines at which an edit mends a public test, `lead`, or else no lines."""
        module, outcome = self._run.notebook.module, marked.outcomes.get(lead.check.id)
        called = [name for name in outcome.called if name in module.functions] if outcome else []
        called.sort(key=lambda name: name not in marked.task.names)
        for name in called[:2]:
            function = module.functions[name]
            is_plain = not (function.args.vararg or function.args.kwarg or function.decorator_list)
            if is_plain and module.bindings[name] is function and self._searches_left:
                self._searches_left -= 1
                self._replays_left = _MOST_REPLAYS
                if found := self._search(Definition(module, name, function), marked, lead):
                    return found
        return {}

    def _search(
        self, definition: Definition, marked: TaskVerdict, lead: CheckVerdict
    ) -> dict[Place, Clue]:
        session = self._run.session
        assert definition.function
        task = Task(_signature(definition.function), spellings=(definition.name,))
        compiled = session.slice(definition)
        remote = session.runner.remote(compiled.program, isolated=True)
        suite, verdicts = {}, {}
        for checked in marked.checks:
            outcome = marked.outcomes.get(checked.check.id)
            if checked.private or not outcome or definition.name not in outcome.called:
                continue
            check = self._as_a_rule(checked.check, definition.name)
            proxy = FunctionProxy(task.signature, remote, session.runner.budget(), _no_others)
            has_passed, case = check.replay(proxy)
            # If copying the values changes the outcome, the edits cannot be judged by this test.
            if case is not None and has_passed == checked.passed:
                suite[check.id] = frozen = FrozenCases([vars(case)], [[]], scales={})
                failure = Failure(frozen.cases[0], because("other_output"))
                passed = CheckVerdict(check, "passed")
                verdicts[check.id] = passed if has_passed else failed(check, failure)
                task.checks.append(check)
        if lead.check.id not in verdicts:
            return {}
        checks = tuple(verdicts.values())
        attempt = Attempt(compiled, compiled.program, True, Screening(True), checks, {}, False)
        verdict = Verdict(task, checks, attempt)
        key = msgspec.structs.replace(self._key, public=suite, mistakes=[])
        work = MarkedWork(session, key, MappingProxyType({task.name: verdict}), SizeBudgets(suite))
        experiments = Experiments(work, verdict, attempt)
        return self._pointer.suspects(experiments, verdicts[lead.check.id]).clues

    def _as_a_rule(self, test: Check, function: str) -> _Replay:
        assert isinstance(test, ImportedTest)
        request = tests.request_for(test, self._permits, self._run)
        request.diverted = function

        def replay(proxy: FunctionProxy) -> tuple[bool, Case | None]:
            """Say whether the test passes, and return the last call that it made."""
            cases: list[Case] = []

            def answer(encoded: bytes) -> bytes:
                arguments, keywords = codec.decode(encoded)
                cases.append(
                    Case(**dict(zip(proxy.signature.takes, arguments, strict=False)) | keywords)
                )
                return _outcome_of(proxy, cases[-1])

            self._replays_left -= 1
            with suppress(Stopped):
                if self._replays_left >= 0:
                    outcome = self._run.workers.run_test(request, self._run.seconds_for(()), answer)
                    return tests.judge(test, outcome).passed, cases[-1] if cases else None
            return False, None

        return _Replay(
            id=test.id,
            title=test.title,
            points=1,
            cases=no_inputs,
            count=1,
            where="",
            replay=replay,
        )


def _outcome_of(proxy: FunctionProxy, case: Case) -> bytes:
    """Make one call, and return its outcome for the tester."""
    outcome = Outcome(raised=Raised("TypeError", "", bases=["TypeError"]))
    if proxy.signature.can_take(vars(case)):
        with suppress(CallFault):
            [outcome] = proxy.outcomes([case])
    return msgspec.msgpack.encode(
        Outcome(codec.pack(outcome.value), outcome.raised, outcome.printed)
    )


def _signature(function: ast.FunctionDef) -> Signature:
    declared = function.args
    takes = names.parameters(function, keep_self=True)
    positional = takes[: len(takes) - len(declared.kwonlyargs)]
    optional = takes[len(positional) - len(declared.defaults) :]
    written = [*positional, "*", *takes[len(positional) :]]
    return declare(
        function.name, written, {"result": Any}, {}, after=(), owner=None, optional=optional
    )


def _no_others(*_: Any) -> FunctionProxy:
    raise CallFault(because("skipped"), "blocked")
