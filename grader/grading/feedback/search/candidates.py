"""The statements in which a fault may lie, the likeliest first."""

import ast
from collections.abc import Iterable
from functools import cached_property

from grader.checks.signature import Signature
from grader.grading.feedback.experiments import Experiments
from grader.grading.feedback.rewriting.outline import Function, Site, Statement
from grader.grading.feedback.search.flow import Flow
from grader.grading.feedback.targets import Target, part_of
from grader.grading.feedback.watching import Look


class Candidates:
    def __init__(self, experiments: Experiments, look: Look, target: Target) -> None:
        self._experiments = experiments
        self._look = look
        self.flow = Flow(look.outline)
        self.own = _function_of(experiments, look)
        cleared = self._cleared()
        self._open = [one for one in self._all() if one not in cleared]
        signature, checks = experiments.task.signature, experiments.attempt.checks
        self._behind_wrong = self._behind(signature, target.part or "")
        if look.raising:
            self._behind_wrong = self.flow.behind(look.raising.sites, [look.raising])
            self._behind_wrong |= set(self._on_the_way_to_raising())
        lost = {part_of(one.check) for one in checks if not one.passed}
        right = {part_of(one.check) for one in checks if one.passed} - lost - {None}
        if target.part is None:  # A rule may see a fault in a result whose values all pass.
            right = set()
        self._behind_right = {s for part in right for s in self._behind(signature, str(part))}

    def likely(self) -> list[Statement]:
        """Those that the wrong result depends on, and no right one does."""
        return [one for one in self.possible() if one not in self._behind_right or _is_return(one)]

    def first_to_search(self) -> list[Statement]:
        """A statement that nothing depends on may be at fault for that very reason."""
        if self._look.was_stopped:
            return self.in_order()
        return list(dict.fromkeys([*self.likely(), *self.idle]))

    def possible(self) -> list[Statement]:
        return [one for one in self.in_order() if one in self._behind_wrong]

    def in_order(self) -> list[Statement]:
        return sorted(self._open, key=self._doubt)

    def sources(self, sites: Iterable[Site]) -> list[Statement]:
        """Where the variables among these are set, the latest first."""
        found = {one for site in sites for one in self.flow.setters(site)}
        return [one for one in reversed(self._open) if one in found]

    def callers(self, function: Function) -> list[Statement]:
        return [
            one
            for one in self.possible()
            if any(self.flow.called_by(site) is function for site in one.sites)
        ]

    def near(self, statements: list[Statement]) -> list[Statement]:
        """Those that lie a step or two before these, and the ones that directly use them."""
        found = set(statements)
        for _ in range(2):
            sites = [site for one in found for site in (*one.sites, *one.made)]
            called = [function for site in sites if (function := self.flow.called_by(site))]
            found |= {*self.sources(sites), *(one for f in called for one in f.statements)}
        found |= {
            one for one in self._open if not set(statements).isdisjoint(self.sources(one.sites))
        }
        found = (found - self._behind_right) | set(self.idle)
        return [one for one in self.in_order() if one in found]

    @cached_property
    def idle(self) -> list[Statement]:
        """Those that set a variable which is never read, or work something out and drop it."""
        dropped = [one for one in self._open if _is_dropped(one)]
        return [site.statement for site in self.unused() if site.statement.parent] + dropped

    def unused(self) -> list[Site]:
        """The arguments and variables that are never read."""
        unused, sets = [], self._experiments.task.signature.sets
        attributes = {
            site.text for one in self._look.outline.statements.values() for site in one.sites
        }
        for function in dict.fromkeys(one.function for one in self._open):
            names = [node for node in ast.walk(function.node) if isinstance(node, ast.Name)]
            read = {"self", "_", *(node.id for node in names if isinstance(node.ctx, ast.Load))}
            setters = [one for one in function.statements if not isinstance(one.node, ast.For)]
            for site in (*function.parameters, *(site for one in setters for site in one.made)):
                is_read = site.text in (attributes if site.text.startswith("self.") else read)
                if not (is_read or site.text.removeprefix("self.") in sets):
                    unused.append(site)
        return unused

    def _doubt(self, statement: Statement) -> tuple[bool, ...]:
        return (
            statement is not self._look.raising,
            not self._has_run(statement),
            statement not in self._behind_wrong,
            statement in self._behind_right,
        )

    def _has_run(self, statement: Statement) -> bool:
        return not statement.sites or any(map(self._look.at, statement.sites))

    def _all(self) -> list[Statement]:
        functions = self._look.outline.functions.values()
        called = [
            f
            for f in functions
            if f is self.own
            or any(self._look.at(s) for one in f.statements for s in (*one.sites, *f.parameters))
        ]
        called.sort(key=lambda function: function is not self.own)
        return [statement for function in called for statement in function.statements]

    def _cleared(self) -> set[Statement]:
        """Another task's code has checks of its own, as far as those can see."""
        experiments, cleared = self._experiments, set()
        for verdict in experiments.verdicts.values():
            attempt, signature = verdict.attempt, verdict.task.signature
            if not attempt or verdict.task is experiments.task:
                continue
            definition = attempt.compiled.definition
            function = self._look.outline.functions.get(definition.function or definition.statement)
            if (
                function is None
                or function is self.own
                or any(o.changed for o in attempt.outcomes.values())
            ):
                continue
            if signature.kept or signature.sets:  # It hands on more than is checked.
                checked = [self.flow.of_part(function, signature, part) for part in signature.parts]
                cleared |= {one for part in checked for one in part if not _is_return(one)}
            else:
                cleared |= set(function.statements)
        return cleared

    def _behind(self, signature: Signature, part: str) -> set[Statement]:
        if self.own is None:
            return set(self._open)
        behind = self.flow.of_part(self.own, signature, part)
        if signature.after and not signature.owner:  # What it is handed comes from those.
            behind |= {one for one in self._open if one.function is not self.own}
        return behind

    def _on_the_way_to_raising(self) -> list[Statement]:
        """The statements that led to the one that raised, with all that they depend on."""
        raised = self._look.outcome.raised
        found: list[Statement] = []
        for path, line in raised.frames[:-1] if raised else ():
            if statement := self._look.outline.statement_at(path, line):
                found += self.flow.behind(
                    [s for s in statement.sites if not self.flow.called_by(s)], [statement]
                )
        return found


def _function_of(experiments: Experiments, look: Look) -> Function | None:
    definition = experiments.definition
    node = definition.function or definition.methods.get("__init__") or definition.statement
    return look.outline.functions.get(node)


def _is_dropped(statement: Statement) -> bool:
    node = statement.node
    is_printed = bool(statement.sites) and statement.sites[-1].text.startswith("print(")
    return isinstance(node, ast.Expr) and not (statement.made or is_printed)


def _is_return(statement: Statement) -> bool:
    return isinstance(statement.node, ast.Return)
