"""Runs a program's modules one statement at a time, going on past those that fail."""

import builtins
import importlib
import marshal
import os
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from types import FrameType, ModuleType
from typing import Any

from msgspec.structs import replace

from grader.runner.protocol import NEEDED_STATEMENT, PRIVATE_PREFIX, Load, Raised, Statement
from grader.runner.worker import importing, surroundings
from grader.runner.worker.exceptions import Undefined, describe
from grader.runner.worker.hooks import Hooks
from grader.runner.worker.libraries import LibraryWatch
from grader.runner.worker.stand_ins import Ask, StandIns

# What a missing file or library raises, and what follows when a line has failed to set a name.
_MACHINE_ERRORS = (OSError, ImportError, NameError, AttributeError)


class LoadedProgram:
    """A program whose top-level statements have been run, so that its function can be called.

    `announce(file, line)` is called just before each statement that the function can do without, so
    that one which hangs or crashes can be skipped next time. `ask` fetches from the grader the
    reference's recorded answer to a call of a helper. `folder` contains the submission's files, and
    defaults to the working folder.
    """

    def __init__(
        self, load: Load, announce: Callable[[str, int], None], ask: Ask, folder: str = ""
    ) -> None:
        self._program = program = load.program
        self._leave_out = set(load.leave_out)
        self._announce = announce
        self._announced = NEEDED_STATEMENT
        self._running: list[tuple[str, int]] = []  # as they were announced, outermost first
        self._deadline = time.process_time() + load.seconds
        self._failures: dict[str, Raised] = {}  # by each name that a failed statement binds
        self._too_early: list[tuple[Statement, dict[str, Any]]] = []  # imports in a circle
        self._folder = folder or os.getcwd()
        self.stand_ins = StandIns(ask)
        self.hooks = Hooks()
        self.watch = LibraryWatch(program.watched, program.modules)
        self.importer = importing.Importer(program.imports, self._folder, self._run_module)
        for library in program.libraries:
            with suppress(Exception):
                importlib.import_module(library)
        self._is_loading = True
        if program.script:
            self._run_script(program.script)
        elif program.entry:
            self.importer.module(program.entry)
        self._modules = {program.path: self.importer.module(program.path)}
        if not (program.script or program.entry):
            # A circle of imports may work only if it is entered at another module than this one.
            for statement, names in list(self._too_early):
                self._run(statement, names)
        if program.imports_early:
            for path in program.local_modules:
                self.importer.module(path)
        self._is_loading = False
        self.watch.take()  # What the script does is no part of a graded call.

    def function(self, task: str) -> Callable[..., Any]:
        """Return the student's function for `task`, or raise Undefined if it was not defined.

        A program has one main function, and may also hold the functions of some earlier tasks. If
        `task` is not one of those earlier tasks, the main function is returned.
        """
        path, name = self._program.earlier.get(task) or (self._program.path, self._program.name)
        names = vars(self._modules.get(path) or self.importer.module(path))
        if name not in names:
            raise Undefined(f"name '{name}' is not defined")
        function: Callable[..., Any] = names[name]
        if self._program.script and not callable(function):
            raise Undefined(f"{name} is not a function")
        return function

    @property
    def names(self) -> dict[str, Any]:
        """The globals of the module that defines the function being tested."""
        return vars(self._modules[self._program.path])

    def around_calls(self) -> AbstractContextManager[None]:
        """Return the context in which a check's calls are made."""
        return nullcontext()

    def owns(self, frame: FrameType) -> bool:
        """Say whether a frame is running the student's code."""
        return frame.f_code.co_filename in self._program.modules

    def describe(self, error: BaseException) -> Raised:
        """Describe an exception as plain data, tidying its message for the student.

        The submission's folder, and the prefix of any renamed module, are removed from the message.
        """
        raised = describe(error, self.owns, self._failures)
        message = raised.message.replace(os.path.join(self._folder, ""), "")
        return replace(raised, message=message.replace(f"'{PRIVATE_PREFIX}", "'"))

    def _run_script(self, path: str) -> None:
        """Run a file as `python FILE` does in the file's own folder."""
        with suppress(OSError):
            os.chdir(os.path.dirname(path))
        sys.path.append(os.getcwd())
        sys.argv = [os.path.basename(path)]
        self.importer.is_running_a_script = True
        self.importer.run_as_main(path)
        self.importer.is_running_a_script = False

    def _run_module(self, path: str, module: ModuleType) -> None:
        """Run a file's statements in a new module."""
        names = vars(module)
        names["__builtins__"] = {
            **vars(builtins),
            **surroundings.replacements(),
            **self.hooks.names(),
            **self.watch.hooks(),
            "__import__": self.importer.student_import,
            "input": self._input,
        }
        self._put_stand_ins(path, names)
        has_exited, first_module = False, self.importer.name_of(self._program.path)
        for statement in self._program.modules.get(path, []):
            # Python would have stopped at the exit, so what follows may only fill gaps.
            if has_exited and not names.keys().isdisjoint(statement.binds):
                continue
            error = self._run_unless_left_out(path, statement, names)
            if error is not None and self._fails_the_import(path, statement, error):
                raise error  # The import fails, as in Python, and the student's fallback is used.
            if isinstance(error, ImportError) and error.name == first_module:
                self._too_early.append((statement, names))
            has_exited |= self.importer.is_running_a_script and isinstance(error, SystemExit)
            self._put_stand_ins(path, names)

    def _fails_the_import(self, path: str, statement: Statement, error: BaseException) -> bool:
        """Say whether an error in a module's top-level statement should make the import fail.

        Return True only if the module is part of a package, and the student has put the import in a
        `try` that would catch the error. Some errors in statements that the function does not need
        are forgiven even then, since the student's machine may not raise them.
        """
        packaged = self._program.imports.packaged
        if path not in packaged:
            return False
        is_optional = statement.line in self._program.optional.get(path, ())
        if is_optional and self._program.imports_leniently and isinstance(error, _MACHINE_ERRORS):
            return False
        if is_optional and isinstance(error, ModuleNotFoundError):
            # The student's machine may have this library, and the function does not need it. A
            # script's `try` is there to find the package, so only the package's own one counts.
            return self.importer.would_be_caught(type(error), only_in=packaged)
        return self.importer.would_be_caught(type(error))

    def _run_unless_left_out(
        self, path: str, statement: Statement, names: dict[str, Any]
    ) -> BaseException | None:
        """Run a statement with the globals `names`, and return its exception, or None.

        A statement that the graded function does not need is skipped if it hung or crashed in an
        earlier worker, or if the time for loading has run out. Before a statement starts, its
        location is sent to the runner, so that a hang or a crash can be traced to it.
        """
        place = NEEDED_STATEMENT
        optional = self._program.optional.get(path, ())
        if self.importer.is_running_a_script or statement.line in optional:
            place = path, statement.line
            is_late = self._is_loading and time.process_time() > self._deadline
            if is_late or place in self._leave_out:
                self._skip(path, statement, names)
                return None
        self._running.append(place)
        self._announce_innermost()
        # A function that imports this module is not to blame for what its optional statements call.
        with nullcontext() if place == NEEDED_STATEMENT else self.watch.ignoring():
            error = self._run(statement, names)
        self._running.pop()
        self._announce_innermost()  # the statement that imported this file
        return error

    def _announce_innermost(self) -> None:
        """While the program loads, tell the runner which top-level statement is being run."""
        if not (self._is_loading and self._running):
            return
        place = self._running[-1]
        if place != NEEDED_STATEMENT or self._announced != NEEDED_STATEMENT:
            self._announced = place
            self._announce(*place)

    def _run(self, statement: Statement, names: dict[str, Any]) -> BaseException | None:
        try:
            exec(marshal.loads(statement.code), names)
        except BaseException as error:
            # It matters only if a function then misses one of these names.
            raised = self.describe(error)
            self._failures.update(dict.fromkeys(statement.binds, raised))
            if len(raised.frames) > 1:
                self._failures.update(dict.fromkeys(self._program.set_by_calls, raised))
            return error
        return None

    def _skip(self, path: str, statement: Statement, names: dict[str, Any]) -> None:
        """Record that a statement was left out for being too slow, instead of running it.

        The names that it would have set are deleted from `names`, the module's globals, unless they
        hold functions or classes. The reason is stored for each name, to explain a later NameError.
        """
        stopped = Raised("Stopped", "it did not end", frames=[(path, statement.line)])
        for name in statement.binds:
            if not callable(names.get(name)):
                names.pop(name, None)
            self._failures[name] = stopped

    def _put_stand_ins(self, path: str, names: dict[str, Any]) -> None:
        """Replace faulty helpers with their stand-ins in `names`, the globals of the file `path`.

        This is called after every statement, so that an alias such as `g = helper` gets the
        stand-in too.
        """
        for name, stand_ins in self._program.stand_ins.get(path, {}).items():
            if name not in names and self.importer.has(f"{names.get('__name__')}.{name}"):
                continue  # A stand-in would keep Python from importing that submodule.
            for stand_in in stand_ins:
                self.stand_ins.put(names, name, stand_in, self._program.modules)

    def _input(self, *_: Any) -> str:
        if self.importer.is_running_a_script:
            return ""  # "Press enter to continue."
        raise EOFError("input() was called")
