"""The record of a compiled definition, which slicing.py and whole_file.py both produce."""

import ast
from collections import defaultdict
from collections.abc import Mapping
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

    def files_using(self, name: str) -> list[str]:
        """List the student's files in which this program may use the global variable `name`."""
        return [path for path, names in self.names.items() if name in names]

    def with_stand_ins(self, project: Project, stand_ins: Mapping[str, list[StandIn]]) -> Program:
        """Return a copy of the program in which helpers are replaced by their stand-ins.

        `stand_ins` is keyed by helper name. A name is left alone in any file where it means a
        module, as after `import sigmoid`.
        """
        by_file: dict[str, dict[str, list[StandIn]]] = defaultdict(dict)
        for name, stand_in in stand_ins.items():
            for path in self.files_using(name):
                if not isinstance(project.module(path).bindings.get(name), ast.Import):
                    by_file[path][name] = stand_in
        return replace(self.program, stand_ins=dict(by_file))
