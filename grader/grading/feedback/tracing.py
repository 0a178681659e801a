"""Makes one call again, records the value of each expression, and puts that into words."""

import ast
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from textwrap import shorten

import msgspec

from grader.checks.case import Case
from grader.checks.failure import CallFault
from grader.checks.instance import instances_in
from grader.checks.proxy import FunctionProxy
from grader.grading.feedback import rewriting
from grader.grading.feedback.outline import Outline, Site, SourceFunction, SourceStatement, TooLong
from grader.grading.feedback.sizes import SizeBudget, size_of
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import Attempt
from grader.grading.shown_call import indirect_call
from grader.result import TracedLine
from grader.runner.protocol import Evaluate, Observation, Outcome, Watch, Watched, WorkLimit
from grader.runner.remote import Budget, Remote, Request
from grader.submission.compiled import Compiled
from grader.submission.slicing import compile_slice

WORK_LIMIT = WorkLimit(work=400_000, turns=20_000)
_UNTIL_IT_SEEMS_ENDLESS = WorkLimit(work=400_000, turns=300)
_MOST_UNUSED = 4  # functions
_MOST_LINES = 80
_LONGEST_VALUE = 120  # characters
_LONGEST_WARNING = 300
_CAUSES = {
    "Div": "a division by zero",
    "log": "the log of a number that is not positive",
    "sqrt": "the root of a negative number",
    "exp": "a number too large to hold",
}


class Tracer:
    """Calls one function while recording the value of each expression, and caches those traces."""

    def __init__(
        self,
        session: Session,
        attempt: Attempt,
        proxy_for: Callable[[Remote, Budget], FunctionProxy],
        size_budget: SizeBudget,
    ) -> None:
        self._session = session
        self._attempt = attempt
        self._proxy_for = proxy_for
        self._size_budget = size_budget
        self._traces: dict[bytes, Trace | None] = {}  # by call
        self._is_edited = False
        self.budget = session.runner.budget()
        self.work_limit = _UNTIL_IT_SEEMS_ENDLESS if attempt.stopped else WORK_LIMIT

    def of_edited(self, outline: Outline) -> "Tracer":
        """Return a tracer for an edited copy of the program."""
        attempt = replace(self._attempt, stopped=False)
        tracer = Tracer(self._session, attempt, self._proxy_for, self._size_budget)
        tracer.outline, tracer._is_edited = outline, True
        tracer.work_limit = self.work_limit
        return tracer

    def trace(self, case: Case) -> "Trace | None":
        """Trace the function's call on a case. Return None if that cannot be done.

        If a check failed on that case in a script of the author's, or in taking gradients, that
        is what is traced.
        """
        if instances_in(case) or (self._attempt.stopped and not is_busy(self._attempt)):
            return None
        if not (self.outline and self.remote):
            return None
        remote = _TracingRemote(self.remote, self.work_limit)
        proxy = self._proxy_for(remote, self.budget)
        if not proxy.signature.can_take(vars(case)):
            return None
        indirect = indirect_call(proxy.signature, self._attempt, case)
        call = indirect.encoded if indirect else proxy.encode(case)
        if call in self._traces:
            return self._traces[call]
        if not self._size_budget.spend(size_of(vars(case))):
            return None
        try:
            proxy.send([call])
            watched = msgspec.msgpack.decode(remote.outcome.value, type=Watched)
            self._traces[call] = Trace(self.outline, watched, remote.outcome)
        except (CallFault, TypeError, msgspec.DecodeError):  # The worker is not trusted.
            self._traces[call] = None
        marked = self._attempt.outcomes.get((Evaluate(), call))
        if marked and marked.raised and not (remote.outcome.raised or self._is_edited):
            self._traces[call] = None  # as when only `jax.jit` objects, which a trace does without
        return self._traces[call]

    @cached_property
    def outline(self) -> Outline | None:
        """The program's functions, statements and expressions, or None if it cannot be traced.

        It cannot be traced if it is too long, or if it runs a whole file rather than a slice.
        """
        compiled = replace(self._attempt.compiled, program=self._attempt.program)
        try:
            compiled = self._with_unused_functions(compiled)
            return None if compiled.program.script else Outline(self._session.project, compiled)
        except (TooLong, RecursionError):
            return None

    @cached_property
    def remote(self) -> Remote | None:
        """A connection for calling a copy of the program that records its expressions' values.

        It is None if no such copy can be made.
        """
        if self.outline is None:
            return None
        try:
            program = rewriting.traceable(self.outline)
        except (SyntaxError, RecursionError):  # Python nests blocks only so deeply.
            return None
        return self._session.runner.uncached_remote(program)

    def _with_unused_functions(self, compiled: Compiled) -> Compiled:
        """Return the program with a few more of the student's functions, which it never calls.

        Feedback can then try calling them, in case the student's mistake was to forget a call.
        """
        module, program = compiled.definition.module, compiled.program
        unused = []
        for name, function in module.functions.items():
            if len(function.args.args) != 1 or compiled.files_using(name):
                continue
            if not any(map(module.is_data, module.uses(function).names)):
                unused.append(name)
        if not unused or program.script or program.stand_ins or program.from_reference:
            return compiled
        wider = compile_slice(
            self._session.project, compiled.definition, also=unused[:_MOST_UNUSED]
        )
        return wider if wider.program.only_calculates == program.only_calculates else compiled


@dataclass
class _TracingRemote:
    """A connection to a worker that makes a single call with tracing on, and stores the outcome."""

    remote: Remote
    work_limit: WorkLimit
    outcome: Outcome = field(default_factory=Outcome)

    def send(self, request: Request) -> list[Outcome]:
        assert isinstance(request.action, Evaluate)
        action = Watch(request.action, self.work_limit)
        [self.outcome] = self.remote.send(Request(request.arguments, request.budget, action))
        return [Outcome(raised=self.outcome.raised)]


def is_busy(attempt: Attempt) -> bool:
    """Say whether a function computed for too long, used too much memory, or printed too much.

    Such a function can still be traced, because the tracer stops it after a set number of steps.
    That does not work for a function that slept or crashed.
    """
    codes = [checked.fault.reason.code for checked in attempt.checks if checked.fault]
    return any(code in ("still_running", "out_of_memory", "too_much_output") for code in codes)


@dataclass(frozen=True)
class Trace:
    """The record of one call: the type, shape and value that each expression had."""

    outline: Outline
    watched: Watched
    outcome: Outcome

    def at(self, site: Site | None) -> Observation | None:
        """Return the type, shape and values recorded for an expression, or None if it never ran."""
        return self.watched.observations.get(site.number) if site else None

    def seen(self, sites: Iterable[Site]) -> dict[Site, Observation]:
        """Map each expression in `sites` to its recorded type, shape and values.

        Expressions that never ran are left out.
        """
        return {site: observation for site in sites if (observation := self.at(site))}

    @property
    def was_stopped(self) -> bool:
        """Whether the call was ended early, for exceeding its limit on steps or loop iterations."""
        return self.watched.is_cut_short or self.watched.endless is not None

    @cached_property
    def raising(self) -> SourceStatement | None:
        """The innermost statement of the student's that was running when the call raised."""
        raised = self.outcome.raised
        if not (raised and raised.frames) or self.was_stopped:
            return None
        return self.outline.statement_at(*raised.frames[-1])

    @property
    def endless_loop(self) -> SourceStatement | None:
        """The `while` loop that was stopped for running too many iterations, if any."""
        number = self.watched.endless
        if number is None or not 0 <= number < len(self.outline.sites):
            return None
        return self.outline.sites[number].statement

    @property
    def warned_at(self) -> SourceStatement | None:
        """The statement that was running when a library first gave a warning, if one did."""
        warned = self.watched.warned
        if warned is None or not 0 <= warned.site < len(self.outline.sites):
            return None
        return self.outline.sites[warned.site].statement

    def has_run(self, statement: SourceStatement) -> bool:
        """Say whether any of a statement's expressions was worked out."""
        return any(map(self.at, statement.sites))

    def run_off(self, function: SourceFunction) -> SourceStatement | None:
        """Return a function's last outer statement, if a call got past it with no `return`."""
        entered = self.at(function.parameters[0]) if function.parameters else None
        outer = [one for one in function.statements if one.parent and not one.parent.parent]
        if entered is None or not outer or function.is_a_generator:
            return None
        may_be_under_way = self.was_stopped or (self.raising and self.raising.function is function)
        finished = entered.count - 1 if may_be_under_way else entered.count
        returned = sum(map(self._times_run, function.returns))
        if isinstance(outer[-1].node, ast.Return) or returned >= finished:
            return None
        return outer[-1]

    def lines(self) -> tuple[TracedLine, ...]:
        """List the values that each line assigned or returned, in the order of the file.

        A line in a loop is listed once, with its first and last values.
        """
        lines = []
        for statement in self.outline.statements.values():
            made = [_describe(site.text, self.at(site)) for site in statement.made]
            if isinstance(statement.node, ast.Return) and statement.sites:
                made.append(_describe("returns", self.at(statement.sites[-1])))
            if statement is self.raising and self.outcome.raised:
                made.append(f"raises {self.outcome.raised.type[:80]}")
            times = self._times_run(statement)
            if any(made) or times:
                lines.append(TracedLine(statement.place, max(1, times), tuple(filter(None, made))))
        return tuple(lines[:_MOST_LINES])

    def _times_run(self, statement: SourceStatement) -> int:
        sites = [statement.passing] if statement.passing else statement.sites[-1:]
        seen = self.seen(statement.made or sites)
        return max((observation.count for observation in seen.values()), default=0)

    def operands(self) -> list[Site]:
        """List the operands of the operation that raised, such as `a` and `b` in `a @ b`."""
        statement = self.raising
        if statement is None or not (seen := self.seen(statement.sites)):
            return []
        latest = max(seen, key=lambda site: seen[site].last)
        if latest.parent:
            return [child for child in latest.parent.children if child in seen]
        value = self.outline.by_node.get(getattr(statement.node, "value", statement.node))
        return [site for site in (statement.target, value) if site and self.at(site)]

    def describe_shapes(self) -> str:
        """Describe the shapes of the operands in the expression that raised an exception.

        An example is "`a` is (5, 2) and `b` is (5,)". Return "" if there are fewer than two shapes
        to compare.
        """
        operands = self.operands()
        if len(operands) == 1 and isinstance(operands[0].node, ast.List | ast.Tuple):
            operands = operands[0].children  # as in np.hstack([a, b])
        shapes = {site: observation.shape for site, observation in self.seen(operands).items()}
        told = [f"`{site.written}` is {shape}" for site, shape in shapes.items() if shape]
        numbers = [site for site, shape in shapes.items() if shape == ()]
        if len(told) == 1 and numbers:
            told.append(f"`{numbers[0].written}` is one number")
        return " and ".join(told[:4]) if len(told) > 1 else ""

    def describe_arrays(self) -> str:
        """Describe the shape of each array in the expression that raised, even if there is one."""
        seen = self.seen(self.operands())
        told = [f"`{site.written}` is {one.shape}" for site, one in seen.items() if one.shape]
        return " and ".join(told[:4])

    def describe_warning(self) -> str:
        """Quote the start of the first warning that a library gave. Return no text if none did."""
        if not (self.warned_at and self.watched.warned):
            return ""
        words = " ".join(self.watched.warned.message.split("\n\n")[0].split())
        return f"At {self.warned_at.place} a library warned: “{shorten(words, _LONGEST_WARNING)}”"

    def describe_first_not_finite(self) -> str:
        """Say which expression first made a nan or an inf. Return no text if none did."""
        found = self._first_not_finite()
        if found is None:
            return ""
        site, what = found
        if isinstance(site.node, ast.Call):
            operation = getattr(site.node.func, "attr", "")
        else:
            operation = type(getattr(site.node, "op", None)).__name__
        cause = f", from {_CAUSES[operation]}" if operation in _CAUSES else ""
        return f"The first {what} is made at {site.place}, by `{site.written}`{cause}."

    def _first_not_finite(self) -> tuple[Site, str] | None:
        """Return the expression that first produced a NaN or an infinity, with "nan" or "inf".

        A NaN is preferred, unless it was computed from an infinity. Return None if there was
        neither.
        """
        made = self.seen(site for site in self.outline.sites if not _is_only_read(site))
        with_nan = [site for site in made if made[site].nan]
        with_inf = [site for site in made if made[site].inf and self._makes_inf(site)]
        if with_nan:
            first = min(with_nan, key=lambda site: made[site].nan)
            comes_of_inf = any(operand.inf for operand in self.seen(first.children).values())
            if not (with_inf and comes_of_inf):
                return first, "nan"
        if with_inf:
            return min(with_inf, key=lambda site: made[site].inf), "inf"
        return None

    def _makes_inf(self, site: Site) -> bool:
        """Say whether an expression's infinity is an accident of its own.

        It is not if the code asks for one, as a mask does, or if an operand held one already.
        """
        operands = site.statement.sites if site in site.statement.made else site.children
        if any(operand.inf for operand in self.seen(operands).values()):
            return False
        return "inf" not in site.text


def _describe(name: str, observation: Observation | None) -> str:
    """Return text such as "J: 0, and in the end 3.5", from a variable's first and last values.

    Return "" if no value was recorded.
    """
    if not (observation and observation.values):
        return ""
    first, last = observation.values[0][:_LONGEST_VALUE], observation.values[-1][:_LONGEST_VALUE]
    values = first if first == last else f"{first}, and in the end {last}"
    return f"{name}: {values}"


def _is_only_read(site: Site) -> bool:
    """Say whether the expression `site` is just a parameter, or a variable that is being read.

    Such an expression computes nothing. A variable does not count if the same statement also
    assigns it.
    """
    if site in site.statement.function.parameters:
        return True
    return isinstance(site.node, ast.Name) and site not in site.statement.made
