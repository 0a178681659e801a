"""The record of a compiled definition, which slicing.py and whole_file.py both produce."""

import ast
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from grader.runner.protocol import Program, StandIn
from grader.submission.definition import Definition
from grader.submission.project import Project


@dataclass(frozen=True, eq=False)
class Compiled:
    """A student's definition, compiled into a program, with the names that its code may use.

    The program holds either a slice (only the statements that the definition needs) or the whole
    file.
    """

    definition: Definition
    program: Program
    names: Mapping[str, set[str]]  # by file, the globals that the function may use
    attributes: set[str]

    def files_using(self, name: str, apart_from: Collection[str] = ()) -> list[str]:
        """List the student's files in which this program may use the global variable `name`."""
        using = [path for path, names in self.names.items() if name in names]
        return [path for path in using if path not in apart_from]

    def with_stand_ins(
        self,
        project: Project,
        stand_ins: Mapping[str, list[StandIn]],
        namesakes: Callable[[str], Collection[str]],
    ) -> Program:
        """Return a copy of the program in which helpers are replaced by their stand-ins.

        `stand_ins` is keyed by helper name. A name is left alone in any file where it means a
        module, as after `import sigmoid`, or another function. `namesakes(task)` lists the latter.
        """
        by_file: dict[str, dict[str, list[StandIn]]] = defaultdict(dict)
        for name, listed in stand_ins.items():
            for stand_in in listed:
                for path in self.files_using(name, apart_from=namesakes(stand_in.task)):
                    if not isinstance(project.module(path).bindings.get(name), ast.Import):
                        by_file[path].setdefault(name, []).append(stand_in)
        return replace(self.program, stand_ins=dict(by_file))
