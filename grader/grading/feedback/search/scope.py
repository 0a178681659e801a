"""What an edit has to work with at one statement: variables, sizes, strings and functions."""

import ast
import itertools
from dataclasses import dataclass
from functools import cached_property

from grader.grading.feedback.rewriting.outline import Function, Site, Statement
from grader.grading.feedback.watching import Look
from grader.runner.protocol import Sighting

_MOST_OF_EACH = 16
_A_COUNTER = Sighting(0, type="int", shape=())
NOT_DATA = ("module", "function", "type", "builtin_function_or_method", "ufunc")


@dataclass
class Scope:
    look: Look
    statement: Statement

    def seen(self, node: ast.AST) -> Sighting | None:
        return self.look.at(self.look.outline.by_node.get(node))

    def shape(self, node: ast.AST) -> tuple[int, ...] | None:
        sighting = self.seen(node)
        return sighting.shape if sighting else None

    def text(self, node: ast.AST) -> str:
        site = self.look.outline.by_node.get(node)
        return site.text if site else ast.unparse(node)

    @cached_property
    def variables(self) -> dict[str, Sighting]:
        """Those that have a value by now, the most recently set first."""
        own = [at.last for site in self.statement.sites if (at := self.look.at(site))]
        now = max(own) if own and self.statement is not self.look.raising else float("inf")
        found = [(at, site) for site in self._mentions() if (at := self.look.at(site))]
        variables: dict[str, Sighting] = {}
        for at, site in sorted(found, key=lambda pair: pair[0].first):
            if at.first <= now and at.type not in NOT_DATA and site.text not in ("self", "_"):
                is_news = site in site.statement.made or site.text not in variables
                if is_news:
                    variables.pop(site.text, None)
                    variables[site.text] = at
        for name in self._local_names():  # One that is never read is never seen.
            variables.setdefault(name, _A_COUNTER)
        return dict(list(variables.items())[::-1][: 2 * _MOST_OF_EACH])

    def _local_names(self) -> list[str]:
        """Those of the statement's comprehensions and lambdas."""
        names = []
        for child in ast.iter_child_nodes(self.statement.node):
            for node in ast.walk(child) if isinstance(child, ast.expr) else ():
                if isinstance(node, ast.arg):
                    names.append(node.arg)
                elif isinstance(node, ast.comprehension) and isinstance(node.target, ast.Name):
                    names.append(node.target.id)
        return [name for name in names if name != "_"]

    def _mentions(self) -> list[Site]:
        function, outline = self.statement.function, self.look.outline
        sites = [site for site in self.statement.sites if isinstance(site.node, ast.Name)]
        for statement in outline.statements.values():
            if statement.function is function:
                sites += statement.made
            elif function.parameters and function.parameters[0].text == "self":
                sites += [site for site in statement.made if site.text.startswith("self.")]
        return sites

    @cached_property
    def numbers(self) -> list[str]:
        return [name for name, at in self.variables.items() if at.shape == ()][:_MOST_OF_EACH]

    @cached_property
    def integers(self) -> list[str]:
        return [name for name in self.numbers if self.variables[name].type.startswith("int")]

    @cached_property
    def arrays(self) -> list[str]:
        return [name for name, at in self.variables.items() if at.shape][:_MOST_OF_EACH]

    @cached_property
    def selections(self) -> list[str]:
        """Those that might pick rows out of an array."""
        found = [
            name
            for name, at in self.variables.items()
            if at.type == "list" or len(at.shape or ()) == 1
        ]
        return found[:_MOST_OF_EACH]

    @cached_property
    def counters(self) -> list[str]:
        """The whole numbers that the loops around it go through."""
        names, outer = self._local_names(), self.statement.parent
        while outer:
            if isinstance(outer.node, ast.For | ast.While):
                names += [site.text for site in (*outer.made, *outer.sites[:1])]
            outer = outer.parent
        return [name for name in dict.fromkeys(names) if name in self.integers]

    @cached_property
    def entries(self) -> list[str]:
        """Such as `X[i, j]`."""
        found = []
        for name in self.arrays:
            for count in range(1, min(2, len(self.variables[name].shape or ())) + 1):
                found += [
                    f"{name}[{', '.join(index)}]"
                    for index in itertools.permutations(self.counters, count)
                ]
        return found[: 2 * _MOST_OF_EACH]

    @cached_property
    def generators(self) -> list[str]:
        return [name for name, at in self.variables.items() if at.type == "Generator"]

    @cached_property
    def sizes(self) -> list[str]:
        """The lengths of arrays, once each, where no variable holds them."""
        held = {value for name in self.integers for value in self.variables[name].values[-1:]}
        sizes = {}
        for name, at in self.variables.items():
            for axis, length in enumerate((at.shape or ())[:3]):
                if str(length) not in held:
                    sizes[length] = f"{name}.shape[{axis}]"
            if at.type in ("list", "DataFrame", "Series"):
                sizes[-len(sizes) - 1] = f"len({name})"
        return list(sizes.values())[:6]

    @cached_property
    def strings(self) -> list[str]:
        found = [key[:80] for at in self.variables.values() for key in at.keys]
        for site in self.look.outline.sites:
            if isinstance(site.node, ast.Constant) and isinstance(site.node.value, str):
                found += [site.node.value] * (len(site.node.value) < 30)
        return list(dict.fromkeys(found))[:_MOST_OF_EACH]

    def functions(self, arguments: int) -> list[str]:
        """The student's own others that take this many."""
        own = self.statement.function
        others = [one for one in self.look.outline.functions.values() if one is not own]
        return [one.name for one in others if _takes(one, arguments)][:_MOST_OF_EACH]


def _takes(function: Function, count: int) -> bool:
    names = [site.text for site in function.parameters]
    return len(names) == count and names[:1] != ["self"]
