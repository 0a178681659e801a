"""The marking scheme: an assignment and its tasks."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from grader.authoring.case import Case, Shape, Signature
from grader.authoring.checks import Check
from grader.authoring.task import Task
from grader.worker.messages import Limits


class Assignment:
    """Made once in each checks.py, as `Assignment(__file__, title)`."""

    def __init__(
        self, file: str, title: str, *, limits: Limits | None = None, preload: Sequence[str] = ()
    ) -> None:
        self.folder = Path(file).resolve().parent
        self.name = self.folder.name
        self.title = title
        self.limits = limits or Limits()
        self.preload = _names(preload, "preload")
        self.tasks: dict[str, Task] = {}

    def task(
        self,
        name: str,
        *,
        takes: Sequence[str],
        returns: Mapping[str, Shape],
        aliases: Sequence[str] = (),
        formula: str = "",
        extra: bool = False,
        given: bool = False,
        stand_in: str | None = None,
        situations: Mapping[str, Callable[[Case], bool]] | None = None,
        edges: Mapping[str, Callable[[Case], bool]] | None = None,
    ) -> Task:
        """Declare a function. Declare it after any function that it may call."""
        if not name.isidentifier() or name in self.tasks:
            raise ValueError(f"{name!r} must be a function's name, and declared only once")
        if not isinstance(returns, Mapping) or not returns:
            raise TypeError("returns must map each result's name to its shape")
        if not all(isinstance(shape, tuple) or callable(shape) for shape in returns.values()):
            raise TypeError("a shape is a tuple, such as (), or a function of the case")
        if stand_in is not None and stand_in.count(":") != 1:
            raise ValueError('stand_in names a library function, as "module:function"')
        self.tasks[name] = Task(
            Signature(name, _names(takes, "takes"), returns),
            aliases=_names(aliases, "aliases"),
            formula=formula,
            extra=extra,
            given=given,
            stand_in=stand_in,
            situations=situations or {},
            edges=edges or {},
        )
        return self.tasks[name]

    @property
    def graded(self) -> list[Task]:
        return [task for task in self.tasks.values() if not task.given]

    @property
    def checks(self) -> list[Check]:
        return [check for task in self.tasks.values() for check in task.checks]

    @property
    def max_score(self) -> float:
        return round(
            sum(c.points for task in self.graded if not task.extra for c in task.checks), 6
        )

    @property
    def data(self) -> dict[str, bytes]:
        """The files that students are handed, by their paths beside the stub."""
        paths = sorted(path for path in (self.folder / "data").rglob("*") if path.is_file())
        return {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in paths}

    @property
    def stub(self) -> Path:
        return self.folder / f"{self.name}.py"

    @property
    def handout(self) -> Path:
        return self.folder / "handout.md"


def _names(names: Sequence[str], argument: str) -> tuple[str, ...]:
    if isinstance(names, str):
        raise TypeError(f"{argument} must be a list of names, not one string")
    return tuple(names)
