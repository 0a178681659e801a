"""One version of one student function, put through its task's checks."""

from dataclasses import dataclass, field, replace

from grader.authoring.checks import Check, Failure
from grader.authoring.function import Case, Fault, Function
from grader.authoring.task import Task
from grader.judge.behaviour import inert_results
from grader.judge.transport import Remote
from grader.key import Examples, Suite
from grader.submission.locate import Found
from grader.submission.slicing import Slice
from grader.worker.client import Worker


@dataclass
class Attempt:
    task: Task
    found: Found
    remote: Remote
    function: Function
    piece: Slice
    failures: dict[str, Failure] = field(default_factory=dict)  # by check id
    errors: dict[str, Exception] = field(default_factory=dict)  # of the checks' own code
    stood_in: list[Task] = field(default_factory=list)  # helpers replaced by correct ones
    faulty_helpers: list[Task] = field(default_factory=list)  # and those that could not be
    meddlers: list[str] = field(default_factory=list)  # helpers that alter their arguments
    ignores_input: bool = False
    usable: bool = True  # whether calling it gives anything

    @property
    def passed(self) -> bool:
        return not self.failures and not self.errors

    @property
    def score(self) -> float:
        return sum(check.points for check in self.task.checks if check.id not in self.failures)

    def screen(self, suite: Suite) -> Fault | None:
        """Find out whether there is any work here, before consistency can earn it points."""
        takes = self.task.signature.takes
        by_kind = sorted(self.task.checks, key=lambda check: check.kind != "value")
        chosen = [check for check in by_kind if check.kind == by_kind[0].kind]
        cases = [inputs for check in chosen for inputs in suite[check.id].inputs]
        calls = [[case[name] for name in takes] for case in cases if case.keys() >= set(takes)]
        try:
            outcomes = self.remote(calls)
        except Fault as fault:
            return fault
        pairs = [(c, o.value) for c, o in zip(calls, outcomes, strict=True) if not o.raised]
        raised = [outcome.raised for outcome in outcomes if outcome.raised]
        name = self.found.name
        self.usable = bool(pairs) or not calls
        if not self.usable and all(error.type == "NotImplementedError" for error in raised):
            message = f"`{name}` is not attempted: it still raises NotImplementedError."
            return Fault(message, "not_attempted", raised[0], final=True)
        if self.found.is_empty() and not raised:
            return Fault(f"`{name}` is not attempted.", "not_attempted", final=True)
        inert = inert_results(self.task, [call for call, _ in pairs], [value for _, value in pairs])
        self.ignores_input = inert == set(self.task.signature.returns)
        if self.ignores_input and not self.found.does_arithmetic():
            message = f"`{name}` is not attempted: its answer is not worked out from its input."
            return Fault(message, "not_attempted", final=True)
        self.function = replace(self.function, _inert=frozenset(inert))
        return None

    def run(self, check: Check, examples: Examples, worker: Worker) -> Failure | None:
        worker.allow(check.seconds)
        cases = [Case(**inputs) for inputs in examples.inputs]
        try:
            self.remote.fetch(examples.calls)
            return check.judge(self.function, cases, examples.expected)
        except Fault as fault:
            return Failure(Case(), fault.message, fault=fault)

    def give_up(self, checks: list[Check], fault: Fault) -> None:
        """The first of the checks takes the fault, and the rest are skipped."""
        skipped = Fault("Skipped, because of the fault above.", "blocked")
        for check in checks:
            shown = fault if check is checks[0] or fault.status == "not_attempted" else skipped
            self.failures.setdefault(check.id, Failure(Case(), shown.message, fault=shown))
        self.usable = False
