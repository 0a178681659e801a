"""One way of turning a definition into a program that a worker can load."""

import ast
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from grader.runner.protocol import Program, StandIn
from grader.submission.definition import Definition
from grader.submission.project import Project, first_part


@dataclass(frozen=True, eq=False)
class Compiled:
    """Either a slice, or the whole file."""

    definition: Definition
    program: Program
    names: Mapping[str, set[str]]  # by file, the globals that the function may use
    attributes: set[str]

    def files_using(self, name: str) -> list[str]:
        return [path for path, names in self.names.items() if name in names]

    def with_stand_ins(self, project: Project, stand_ins: Mapping[str, list[StandIn]]) -> Program:
        """Return the program with stand-ins, given by name. None takes a module's name."""
        by_file: dict[str, dict[str, list[StandIn]]] = defaultdict(dict)
        for name, stand_in in stand_ins.items():
            for path in self.files_using(name):
                if not isinstance(project.module(path).bindings.get(name), ast.Import):
                    by_file[path][name] = stand_in
        return replace(self.program, stand_ins=dict(by_file))


def earlier_places(definition: Definition) -> dict[str, tuple[str, str]]:
    """The file and the name of each task that it comes after. One that is missing is not found."""
    return {
        task: (found.module.path, found.name) if found else (definition.module.path, task)
        for task, found in definition.earlier
    }


class Links:
    """Which of the student's files each import in a program leads to."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.by_file: dict[str, dict[str, str]] = defaultdict(dict)

    def follow(self, importer: str, module: str) -> list[str]:
        """The packages on the way, and then the module. None of them, if it is a library."""
        first, rest = first_part(module)
        target = self._project.resolve(importer, first)
        if target is None:
            return []
        self.by_file[importer][first] = target
        path = [target]
        for part in rest:
            path.append(self.submodule(path[-1], part) or path[-1])
        return path

    def submodule(self, package: str, name: str) -> str | None:
        if child := self._project.child(package, name):
            self.by_file[package][f".{name}"] = child
        return child
