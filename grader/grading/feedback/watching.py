"""Makes one call again, and sees what each of the student's expressions comes to."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import msgspec

from grader.checks.case import Case
from grader.checks.failure import CallFault
from grader.checks.instance import instances_in
from grader.checks.proxy import FunctionProxy
from grader.grading.feedback.rewriting import programs
from grader.grading.feedback.rewriting.outline import Outline, Site, Statement, TooLong
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import Attempt
from grader.runner.protocol import Allowance, Evaluate, Outcome, Sighting, Watch, Watched
from grader.runner.remote import Budget, Remote, Request
from grader.submission.compiled import Compiled
from grader.submission.slicing import compile_slice

ALLOWANCE = Allowance(work=400_000, turns=20_000)
UNTIL_IT_SEEMS_ENDLESS = Allowance(work=400_000, turns=300)
_MOST_UNUSED = 4  # functions


@dataclass(frozen=True)
class Look:
    """One watched call."""

    outline: Outline
    watched: Watched
    outcome: Outcome

    def at(self, site: Site | None) -> Sighting | None:
        return self.watched.sightings.get(site.number) if site else None

    def times(self, statement: Statement) -> int:
        """How often it ran, as far as its expressions show."""
        seen = [self.at(site) for site in statement.made or statement.sites[-1:]]
        return max((sighting.count for sighting in seen if sighting), default=0)

    @cached_property
    def raising(self) -> Statement | None:
        """The innermost statement of the student's that was running when it raised."""
        raised = self.outcome.raised
        if not (raised and raised.frames) or self.was_stopped:
            return None
        return self.outline.statement_at(*raised.frames[-1])

    @property
    def was_stopped(self) -> bool:
        return self.watched.is_cut_short or self.watched.endless is not None


class Watcher:
    def __init__(
        self, session: Session, attempt: Attempt, through: Callable[[Remote, Budget], FunctionProxy]
    ) -> None:
        self._session = session
        self._attempt = attempt
        self._through = through
        self._looks: dict[bytes, Look | None] = {}
        self.budget = session.runner.budget()
        self.allowance = UNTIL_IT_SEEMS_ENDLESS if attempt.stopped else ALLOWANCE

    @cached_property
    def outline(self) -> Outline | None:
        """None where the whole file would have to be run again, or there is too much code."""
        compiled = replace(self._attempt.compiled, program=self._attempt.program)
        try:
            compiled = self._with_unused_functions(compiled)
            return None if compiled.program.script else Outline(self._session.project, compiled)
        except (TooLong, RecursionError):
            return None

    def _with_unused_functions(self, compiled: Compiled) -> Compiled:
        """The slip may be that one of them is never called."""
        module, program = compiled.definition.module, compiled.program
        unused = [
            name
            for name, function in module.functions.items()
            if len(function.args.args) == 1
            and not compiled.files_using(name)
            and not any(map(module.is_data, module.uses(function).names))
        ]
        if not unused or program.script or program.stand_ins or program.from_reference:
            return compiled
        wider = compile_slice(
            self._session.project, compiled.definition, also=unused[:_MOST_UNUSED]
        )
        return wider if wider.program.only_calculates == program.only_calculates else compiled

    @cached_property
    def remote(self) -> Remote | None:
        if self.outline is None:
            return None
        try:
            program = programs.watchable(self.outline)
        except (SyntaxError, RecursionError):  # Python nests blocks only so deeply.
            return None
        return self._session.runner.forgetful_remote(program)

    def look(self, case: Case) -> Look | None:
        if instances_in(case) or (self._attempt.stopped and not is_busy(self._attempt)):
            return None
        if not (self.outline and self.remote):
            return None
        watching = _Watching(self.remote, self.allowance)
        proxy = self._through(watching, self.budget)
        if not proxy.signature.can_take(vars(case)):
            return None
        call = proxy.encode(case)
        if call not in self._looks:
            try:
                proxy.send([call])
                watched = msgspec.msgpack.decode(watching.outcome.value, type=Watched)
                self._looks[call] = Look(self.outline, watched, watching.outcome)
            except (CallFault, TypeError, msgspec.DecodeError):  # The worker is not trusted.
                self._looks[call] = None
        return self._looks[call]


@dataclass
class _Watching:
    remote: Remote
    allowance: Allowance
    outcome: Outcome = field(default_factory=Outcome)

    def send(self, request: Request) -> list[Outcome]:
        assert isinstance(request.action, Evaluate)
        action = Watch(request.action, self.allowance)
        [self.outcome] = self.remote.send(Request(request.arguments, request.budget, action))
        return [Outcome(raised=self.outcome.raised)]


def is_busy(attempt: Attempt) -> bool:
    """Say whether it broke a limit by doing too much, which counting its steps can stop."""
    codes = [one.fault.reason.code for one in attempt.checks if one.fault]
    return any(code in ("still_running", "out_of_memory", "too_much_output") for code in codes)
