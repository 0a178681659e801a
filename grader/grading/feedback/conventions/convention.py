"""How a learner's functions are called and read, so that they answer as the stub's would."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec.structs import replace

from grader.checks.signature import Signature
from grader.grading.feedback.conventions.calling import Calling, Source
from grader.grading.feedback.conventions.forms import Form, read_as
from grader.runner import protocol
from grader.runner.protocol import Action, Evaluate, ListCalls, Minimise, Outcome, Program
from grader.runner.remote import Remote, Request
from grader.submission.compiled import Compiled

MOST_RESULTS = 6


class Pick(NamedTuple):
    """Which of a function's results is meant. With no index, all that it returns is."""

    index: int | None = None  # type: ignore[assignment]
    form: Form = Form.AS_IS

    def of(self, value: Any) -> Any:
        if self.index is None:
            return read_as(self.form, value)
        results = several(value)
        return read_as(self.form, results[self.index]) if self.index < len(results) else None


def several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) and len(value) <= MOST_RESULTS else []


@dataclass(frozen=True, eq=False)
class Convention:
    signature: Signature
    compiled: Compiled
    program: Program
    remote: Remote
    calling: Calling
    picks: Mapping[str, Pick]  # by the stub's result
    second: "Convention | None" = None  # another function, which gives the results that this lacks

    def adapt(self, remote: Remote) -> Remote:
        return _Adapted(self, remote)

    def called(self, remote: Remote, request: Request) -> list[Outcome]:
        """The results are as the learner gives them."""
        method = self.compiled.definition.method
        calls = [
            protocol.adapted(call, self.calling.arguments, method) for call in request.arguments
        ]
        return remote.send(Request(calls, request.budget, self._action(request.action)))

    def _action(self, action: Action) -> Action:
        calling = self.calling
        if isinstance(action, Evaluate):
            return Evaluate(calling.arrays_as, tuple(name for name, _ in calling.globals))
        if (
            isinstance(action, Minimise | ListCalls)
            and Source(action.position) in calling.parameters
        ):
            return replace(action, position=calling.parameters.index(Source(action.position)))
        return action


@dataclass(frozen=True)
class _Adapted:
    convention: Convention
    remote: Remote

    def send(self, request: Request) -> list[Outcome]:
        convention, second = self.convention, self.convention.second
        outcomes = convention.called(self.remote, request)
        if not isinstance(request.action, Evaluate):
            return outcomes
        seconds = second.called(second.remote, request) if second else outcomes
        return list(map(self._read, outcomes, seconds))

    def _read(self, outcome: Outcome, of_second: Outcome) -> Outcome:
        convention, results = self.convention, []
        if outcome.raised or outcome.value is None:
            return outcome
        for part in convention.signature.returns:
            if part in convention.picks:
                results.append(convention.picks[part].of(outcome.value))
            elif convention.second and part in convention.second.picks:
                results.append(convention.second.picks[part].of(of_second.value))
            else:
                results.append(None)
        return replace(
            outcome, value=results[0] if len(results) == 1 else tuple(results), changed=[]
        )
