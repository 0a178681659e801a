"""Runs a program in modules of its own, one statement at a time, going on past errors."""

import builtins
import importlib
import marshal
import os
import posixpath
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import FrameType, ModuleType
from typing import Any

from grader.runner.protocol import Load, Raised, Statement
from grader.runner.worker import surroundings
from grader.runner.worker.exceptions import Undefined, describe
from grader.runner.worker.hooks import Hooks
from grader.runner.worker.libraries import LibraryWatch
from grader.runner.worker.stand_ins import Ask, StandIns


class LoadedProgram:
    """`announce` is told of each statement of a whole file, just before it runs."""

    def __init__(self, load: Load, announce: Callable[[str, int], None], ask: Ask) -> None:
        self._program = program = load.program
        self._leave_out = set(load.leave_out)
        self._announce = announce
        self._deadline = time.process_time() + load.seconds
        self._modules: dict[str, ModuleType] = {}
        self._failures: dict[str, Raised] = {}  # by each name that a failed statement binds
        self.stand_ins = StandIns(ask)
        self.hooks = Hooks()
        self.watch = LibraryWatch(program.watched, program.modules)
        for library in program.libraries:
            with suppress(Exception):
                importlib.import_module(library)
        self._is_script_running = False
        self._running: list[tuple[str, int]] = []  # statements, outermost first
        if program.script:
            self._run_script(program.script)
        self._module(program.path)
        self.watch.take()  # What the script does is no part of a graded call.

    def function(self, task: str) -> Callable[..., Any]:
        """The program's own, unless the task is one of those that it comes after."""
        path, name = self._program.earlier.get(task) or (self._program.path, self._program.name)
        names = vars(self._module(path))
        if name not in names:
            raise Undefined(f"name '{name}' is not defined")
        function: Callable[..., Any] = names[name]
        if self._program.script and not callable(function):
            raise Undefined(f"{name} is not a function")
        return function

    @property
    def names(self) -> dict[str, Any]:
        """The globals of the function's own file."""
        return vars(self._module(self._program.path))

    def owns(self, frame: FrameType) -> bool:
        return frame.f_code.co_filename in self._program.modules

    def describe(self, error: BaseException) -> Raised:
        return describe(error, self.owns, self._failures)

    def _run_script(self, path: str) -> None:
        """As `python FILE` does in the file's own folder."""
        with suppress(OSError):
            os.chdir(os.path.dirname(path))
        sys.path.append(os.getcwd())
        sys.argv = [os.path.basename(path)]
        self._is_script_running = True
        self._module(path, as_script=True)
        self._is_script_running = False

    def _module(self, path: str, *, as_script: bool = False) -> ModuleType:
        if path in self._modules:
            return self._modules[path]
        module = self._modules[path] = ModuleType("__main__" if as_script else f"submission:{path}")
        sys.modules[module.__name__] = module  # dataclasses look themselves up there
        names = vars(module)
        names.update(
            __file__=posixpath.relpath(path, posixpath.dirname(self._program.script or "") or "."),
            __getattr__=partial(self._submodule, path),
            __builtins__={
                **vars(builtins),
                **surroundings.replacements(),
                **self.hooks.names(),
                **self.watch.hooks(),
                "__import__": partial(self._import, path),
                "input": self._input,
            },
        )
        self._put_stand_ins(path, names)
        has_exited = False
        for step in self._program.modules.get(path, []):
            # Python would have stopped at the exit, so what follows may only fill gaps.
            if has_exited and not names.keys().isdisjoint(step.binds):
                continue
            if self._is_script_running:
                has_exited |= isinstance(self._run_watched(path, step, names), SystemExit)
            else:
                self._run(step, names)
            self._put_stand_ins(path, names)
        return module

    def _run_watched(
        self, path: str, step: Statement, names: dict[str, Any]
    ) -> BaseException | None:
        if (path, step.line) in self._leave_out or time.process_time() > self._deadline:
            self._skip(path, step, names)
            return None
        self._running.append((path, step.line))
        self._announce(path, step.line)
        error = self._run(step, names)
        self._running.pop()
        if self._running:  # the statement that imported this file
            self._announce(*self._running[-1])
        return error

    def _run(self, step: Statement, names: dict[str, Any]) -> BaseException | None:
        try:
            exec(marshal.loads(step.code), names)
        except BaseException as error:
            # It matters only if a function then misses one of these names.
            raised = self.describe(error)
            self._failures.update(dict.fromkeys(step.binds, raised))
            if len(raised.frames) > 1:
                self._failures.update(dict.fromkeys(self._program.set_by_calls, raised))
            return error
        return None

    def _skip(self, path: str, step: Statement, names: dict[str, Any]) -> None:
        """What it would have set has no value, rather than a value from before."""
        for name in step.binds:
            if not callable(names.get(name)):
                names.pop(name, None)
            self._failures[name] = Raised("Stopped", "it did not end", frames=[(path, step.line)])

    def _put_stand_ins(self, path: str, names: dict[str, Any]) -> None:
        """After every statement, so that whatever takes the helper's value gets the stand-in."""
        for name, stand_ins in self._program.stand_ins.get(path, {}).items():
            for stand_in in stand_ins:
                self.stand_ins.put(names, name, stand_in, self._program.modules)

    def _input(self, *_: Any) -> str:
        if self._is_script_running:
            return ""  # "Press enter to continue."
        raise EOFError("input() was called")

    def _submodule(self, path: str, name: str) -> ModuleType:
        if target := self._program.links.get(path, {}).get(f".{name}"):
            return self._module(target)
        raise AttributeError(f"{path} has no attribute '{name}'")

    def _import(
        self,
        path: str,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Any = (),
        level: int = 0,
    ) -> ModuleType:
        links = self._program.links.get(path, {})
        if name.startswith("./") and name in links:
            return self._run_as_script(links[name])
        first, *rest = name.split(".")
        if name.startswith("./") or first not in links:
            return builtins.__import__(name, None, None, fromlist)
        top = module = self._module(links[first])
        for part in rest:
            module = getattr(module, part)
        return module if fromlist else top

    def _run_as_script(self, path: str) -> ModuleType:
        """For `%run`, which unlike `import *` takes every name."""
        script = self._module(path, as_script=self._is_script_running)
        taken = ModuleType(path)
        names = {name: value for name, value in vars(script).items() if not name.startswith("__")}
        vars(taken).update(names, __all__=list(names))
        return taken
