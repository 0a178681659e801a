"""Ranks the statements in which a fault may lie, by which results depend on them."""

import ast
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from grader.checks.signature import Signature
from grader.grading.feedback.experiments import Experiments
from grader.grading.feedback.outline import (
    LOOPS,
    Outline,
    Site,
    SourceFunction,
    SourceStatement,
)
from grader.grading.feedback.search.version import Version
from grader.grading.feedback.targets import part_of
from grader.grading.feedback.tracing import Trace
from grader.submission.names import last_name

Statements = list[SourceStatement]
Variable = tuple[SourceFunction | None, str]  # An attribute of `self` belongs to no one function.


class Candidates:
    """The statements that may have made a function fail on one case."""

    def __init__(self, experiments: Experiments, version: Version, *, is_pytorch: bool) -> None:
        trace, target = version.trace, version.failing
        self._experiments = experiments
        self._trace = trace
        self._is_pytorch = is_pytorch
        self._flow = DataFlow(trace.outline, has_models=is_pytorch)
        self.own = _function_of(experiments, trace)  # the task's own function
        cleared = self._cleared()
        if is_pytorch:
            cleared = self._with_constructors_settled(cleared)
        self._open = [statement for statement in self._called() if statement not in cleared]
        if trace.raising:
            self._behind_wrong = self._behind_raising(trace.raising)
        elif trace.outcome.raised and trace.outcome.raised.misfit:  # Only `__init__` has run.
            self._behind_wrong = {one for one in self._open if one.function is not self.own}
        else:
            self._behind_wrong = self._behind(target.part or "")
        self._behind_right: set[SourceStatement] = set()
        if target.part:  # A rule may see a fault in a result whose values all pass.
            checks = [checked.check for checked in experiments.attempt.checks]
            lost = {part_of(check) for check in checks if check in version.lost}
            for part in map(part_of, checks):
                if part and part not in lost and self._gives(part):
                    self._behind_right |= self._behind(part)

    def in_order(self) -> Statements:
        """List the statements that may be at fault, likeliest first.

        Statements that are tested by another task's checks are left out.
        """
        return sorted(self._open, key=self._rank)

    def possible(self) -> Statements:
        """List the statements that helped to compute the wrong result, and so may hold the bug."""
        return [statement for statement in self.in_order() if statement in self._behind_wrong]

    def likely(self) -> Statements:
        """List the statements that help to compute the wrong result, and no correct result.

        For example, if a function returns a correct cost and a wrong gradient, these are the
        statements that only the gradient needs. A `return` statement is listed even if it serves
        both.
        """
        return [
            statement
            for statement in self.possible()
            if statement not in self._behind_right or _is_return(statement)
        ]

    def first_to_search(self) -> Statements:
        """List the statements on which to try fixes first.

        First come those that affect a wrong result of the function but none of its right results.
        Then come those whose value is never used. If the call was stopped for running too long,
        list every statement that may be at fault.
        """
        if self._trace.was_stopped:
            return self.in_order()
        likely = self.likely()
        if self._is_pytorch and not self._trace.outcome.raised:  # So the layers' sizes are right.
            likely = [one for one in likely if one.function.name != "__init__"] or likely
        return list(dict.fromkeys([*likely, *self.idle]))

    def sources(self, sites: Iterable[Site]) -> Statements:
        """List the statements that assign to the variables in `sites`, the latest first.

        `sites` are expressions in the student's code.
        """
        found = set()
        for site in sites:
            found.update(self._flow.setters(site))
        return [statement for statement in reversed(self._open) if statement in found]

    def readers(self, setter: SourceStatement) -> Statements:
        """List the statements that read a variable which `setter` sets."""
        return [other for other in self._open if setter in self.sources(other.sites)]

    def callers(self, function: SourceFunction) -> Statements:
        """List the statements that call `function` and may have affected the wrong result."""
        return [
            statement
            for statement in self.possible()
            if function in map(self._flow.called_by, statement.sites)
        ]

    def near(self, statements: Statements) -> Statements:
        """Widen `statements`, which are suspected of a bug, to the statements related to them.

        Add the statements that compute their inputs (up to two steps back), and those that use
        their outputs. Then drop any statement that helps to compute a result known to be right.
        Finally add any statement whose value is never used.
        """
        found = set(statements)
        for _ in range(2):
            sites: list[Site] = []
            for statement in found:
                sites += statement.sites + statement.made
            found.update(self.sources(sites))
            for function in filter(None, map(self._flow.called_by, sites)):
                found.update(function.statements)
        for statement in self._open:
            if not set(statements).isdisjoint(self.sources(statement.sites)):
                found.add(statement)
        found = (found - self._behind_right) | set(self.idle)
        return [statement for statement in self.in_order() if statement in found]

    @cached_property
    def idle(self) -> Statements:
        """The statements whose result is never used.

        Each either sets a variable that is never read, or computes a value and does not store it.
        """
        dropped = [statement for statement in self._open if _is_dropped(statement)]
        if self._is_pytorch:  # A call such as `optimiser.step()` has no value to drop.
            dropped = [one for one in dropped if self._gives_numbers(one)]
        return [site.statement for site in self.unused() if site.statement.parent] + dropped

    def unused(self) -> list[Site]:
        """List the parameters and variables that are never read."""
        read_anywhere: set[str] = set()
        for statement in self._trace.outline.statements.values():
            read_anywhere.update(site.text for site in statement.sites)
            read_anywhere.update(_callee(site)[1] for site in statement.sites)
        unused = []
        for function in dict.fromkeys(statement.function for statement in self._open):
            read_here = {"self", "_", *_names_read(function)}
            for site in _variables_set(function):
                read = read_anywhere if site.text.startswith("self.") else read_here
                is_a_result = site.text.removeprefix("self.") in self._signature.sets
                if site.text not in read and not is_a_result:
                    unused.append(site)
        return unused

    @property
    def _signature(self) -> Signature:
        return self._experiments.task.signature

    def _gives(self, part: str) -> bool:
        """Say whether the function gives a result, and does not leave it to a second function."""
        if self.own is None or part in self._signature.sets or len(self._signature.returns) < 2:
            return True
        returns = [one for one in self.own.statements if _is_return(one) and one.sites]
        seen = self._trace.seen(statement.sites[-1] for statement in returns)
        return not seen or any(one.shape is None for one in seen.values())

    def _gives_numbers(self, statement: SourceStatement) -> bool:
        seen = self._trace.at(statement.sites[-1]) if statement.sites else None
        return bool(seen and seen.shape is not None)

    def _rank(self, statement: SourceStatement) -> tuple[bool, ...]:
        """Return a sort key that is least for the statement most likely to be at fault."""
        has_run = not statement.sites or self._trace.has_run(statement)
        return (
            statement is not self._trace.raising,
            not has_run,
            statement not in self._behind_wrong,
            statement in self._behind_right,
        )

    def _called(self) -> Statements:
        """List the statements of the task's function, then of every other function that ran."""
        statements = list(self.own.statements) if self.own else []
        for function in self._trace.outline.functions:
            sites = list(function.parameters)
            for statement in function.statements:
                sites += statement.sites
            if function is not self.own and any(map(self._trace.at, sites)):
                statements += function.statements
        return statements

    def _cleared(self) -> set[SourceStatement]:
        """Return the statements that feedback should not blame for this task's failure.

        They belong to other tasks' functions, whose own checks already test them.
        """
        cleared: set[SourceStatement] = set()
        for verdict in self._experiments.verdicts.values():
            attempt, signature = verdict.attempt, verdict.task.signature
            if not attempt or verdict.task is self._experiments.task:
                continue
            definition = attempt.compiled.definition
            node = definition.function or definition.statement
            function = self._trace.outline.function(node)
            alters_an_argument = any(outcome.changed for outcome in attempt.outcomes.values())
            if function is None or function is self.own or alters_an_argument:
                continue
            if not (signature.kept or signature.sets):
                cleared.update(function.statements)
                continue
            for part in signature.parts:  # The function hands on more than is checked.
                behind = self._flow.behind_part(function, signature, part)
                cleared.update(statement for statement in behind if not _is_return(statement))
        return cleared

    def _with_constructors_settled(self, cleared: set[SourceStatement]) -> set[SourceStatement]:
        """Return `cleared` without the task's own `__init__`, and with those of other tasks.

        A module's layers are tested by the checks of its `forward`, and not by those of its class.
        """
        own: Statements = []
        for verdict in self._experiments.verdicts.values():
            if verdict.attempt and verdict.task.signature.method:
                node = verdict.attempt.compiled.definition.methods.get("__init__")
                if function := node and self._trace.outline.function(node):
                    cleared = cleared.union(function.statements)
                    if verdict.task.signature.owner == self._signature.owner:
                        own = function.statements
        return cleared.difference(own)

    def _behind(self, part: str) -> set[SourceStatement]:
        """Return the statements on which the result named `part` depends."""
        if self.own is None:
            return set(self._open)
        behind = self._flow.behind_part(self.own, self._signature, part)
        if self._signature.after and not self._signature.owner:  # Its arguments come from those.
            behind.update(other for other in self._open if other.function is not self.own)
        return behind

    def _behind_raising(self, raising: SourceStatement) -> set[SourceStatement]:
        """Collect the statements that could be to blame for an exception.

        They are `raising`, the other statements in its traceback, and every statement that affects
        those.
        """
        found = self._flow.behind(raising.sites, [raising])
        raised = self._trace.outcome.raised
        assert raised
        for path, line in raised.frames[:-1]:
            if statement := self._trace.outline.statement_at(path, line):
                sites = [site for site in statement.sites if not self._flow.called_by(site)]
                found |= self._flow.behind(sites, [statement])
        return found


class DataFlow:
    """Finds which statements of a student's program may affect an expression's value."""

    def __init__(self, outline: Outline, *, has_models: bool) -> None:
        self._has_models = has_models
        self._setters: dict[Variable, Statements] = defaultdict(list)
        self._by_name = {function.name: function for function in outline.functions}
        for function in outline.functions:
            for statement in function.statements:
                for site in statement.made:
                    self._setters[_variable(site)].append(statement)

    def setters(self, site: Site) -> Statements:
        """List the statements that may have given a variable the value that it has at `site`.

        `site` is one use of the variable in the student's code, or a call of it.
        """
        found = self._setters.get(_variable(site), []) + self._setters.get(_callee(site), [])
        return [setter for setter in found if _may_precede(setter, site.statement)]

    def called_by(self, site: Site) -> SourceFunction | None:
        """Return the student's function that an expression calls or refers to by name, if any."""
        node = site.node.func if isinstance(site.node, ast.Call) else site.node
        return self._by_name.get(last_name(node))

    def behind_part(
        self, function: SourceFunction, signature: Signature, part: str
    ) -> set[SourceStatement]:
        """Return the statements that help to compute the function's result named `part`.

        If no result has that name, return every statement that the function has or depends on.
        """
        if part in signature.sets:
            variable = (None, f"self.{part}") if signature.owner else (function, part)
            starts = self._setters.get(variable, [])
            if not starts and self._has_models:  # Calls such as `optimiser.step()` change one.
                starts = [one for one in function.statements if isinstance(one.node, ast.Expr)]
        elif part in signature.returns:
            starts = list(filter(_is_return, function.statements))
        else:
            starts = []
        starts = starts or function.statements
        sites: list[Site] = []
        for statement in starts:
            sites += _sites_for_part(statement, signature, part)
        return self.behind(sites, starts)

    def behind(self, sites: Iterable[Site], holders: Statements) -> set[SourceStatement]:
        """Return the statements that may affect the values of the expressions in `sites`.

        The result includes `holders`, the statements that contain those expressions.
        """
        found, pending = set(holders), list(sites)

        def add(statements: Iterable[SourceStatement]) -> None:
            for statement in statements:
                if statement not in found:
                    found.add(statement)
                    pending.extend(statement.sites)
                    if statement.target:
                        pending.append(statement.target)
                    add(_controls(statement))

        for holder in holders:
            add(_controls(holder))
        while pending:
            site = pending.pop()
            add(self.setters(site))
            if function := self.called_by(site):
                add(function.statements)
        return found


def _sites_for_part(statement: SourceStatement, signature: Signature, part: str) -> list[Site]:
    """List the expressions in a statement that may affect the function's result named `part`.

    If the statement has a tuple of all the results, as `return cost, grad` does, list only the item
    for `part` and the expressions inside that item. Otherwise list all the statement's expressions.
    """
    if part in signature.returns and part not in signature.sets and statement.sites:
        whole = statement.sites[-1]
        if isinstance(whole.node, ast.Tuple) and len(whole.children) == len(signature.returns):
            return whole.children[signature.returned.index(part)].walk()
    return statement.sites


def _variable(site: Site) -> Variable:
    if not isinstance(site.node, ast.Name | ast.Attribute):
        return None, ""
    if site.text.startswith("self."):
        return None, site.text
    return site.statement.function, site.text


def _callee(site: Site) -> Variable:
    """Return the variable that an expression calls, such as the `self.layer` of `self.layer(x)`."""
    match site.node:
        case ast.Call(ast.Name(name)):
            return site.statement.function, name
        case ast.Call(ast.Attribute(ast.Name("self"), name)):
            return None, f"self.{name}"
    return None, ""


def _controls(statement: SourceStatement) -> Statements:
    """List the statements that decide whether `statement` runs.

    They are the nearest enclosing loop or `if`, and each `break` or `continue` in its body.
    """
    parent = statement.parent
    if parent is None or parent.parent is None:
        return []
    exits = [
        other
        for other in statement.function.statements
        if isinstance(other.node, ast.Break | ast.Continue) and parent in other.ancestors
    ]
    return [parent, *exits]


def _may_precede(setter: SourceStatement, reader: SourceStatement) -> bool:
    """Say whether the statement `setter` might run before the statement `reader`.

    Even a later line might, if both are in the same loop.
    """
    if setter.function is not reader.function or setter.node.lineno < reader.node.lineno:
        return True
    loops = [outer for outer in setter.ancestors if isinstance(outer.node, LOOPS)]
    return any(loop is reader or loop in reader.ancestors for loop in loops)


def _function_of(experiments: Experiments, trace: Trace) -> SourceFunction | None:
    """Return the function being graded, as a `SourceFunction` from `trace.outline`, or None.

    If the task is a class, return its `__init__`.
    """
    definition = experiments.definition
    function = definition.function or definition.methods.get("__init__")
    return trace.outline.function(function or definition.statement)


def _names_read(function: SourceFunction) -> set[str]:
    return {
        node.id
        for node in ast.walk(function.node)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
    }


def _variables_set(function: SourceFunction) -> list[Site]:
    """List a function's parameters and the variables it assigns, except `for` loop variables."""
    sites = list(function.parameters)
    for statement in function.statements:
        if not isinstance(statement.node, ast.For):
            sites += statement.made
    return sites


def _is_dropped(statement: SourceStatement) -> bool:
    """Say whether a statement works out a value, and neither stores nor prints it."""
    is_printed = bool(statement.sites) and statement.sites[-1].text.startswith("print(")
    return isinstance(statement.node, ast.Expr) and not (statement.made or is_printed)


def _is_return(statement: SourceStatement) -> bool:
    return isinstance(statement.node, ast.Return)
