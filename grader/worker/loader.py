"""Runs a sliced program in modules of its own, one statement at a time."""

import builtins
import importlib
import marshal
import re
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import FrameType, ModuleType
from typing import Any, NoReturn

from grader.worker.wire import Program, Raised

SYNTAX_ERROR = "__syntax_error__"  # called by what takes the place of code that does not parse
_QUOTED_NAME = re.compile(r"(?:name|has no attribute) '(\w+)'")


def _syntax_error(message: str) -> NoReturn:
    raise SyntaxError(message)


def _no_input(*_: Any) -> NoReturn:
    raise EOFError("input() was called")


class LoadedProgram:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._modules: dict[str, ModuleType] = {}
        self._failures: dict[str, Raised] = {}
        for library in program.libraries:
            with suppress(Exception):
                importlib.import_module(library)
        self._main = self._module(program.path)

    def function(self) -> Callable[..., Any]:
        name = self._program.name
        if name not in vars(self._main):
            raise NameError(f"name '{name}' is not defined")
        function: Callable[..., Any] = vars(self._main)[name]
        return function

    def owns(self, frame: FrameType) -> bool:
        return frame.f_code.co_filename in self._program.modules

    def describe(self, error: BaseException) -> Raised:
        stack = traceback.walk_tb(error.__traceback__)
        frames = [(frame.f_code.co_filename, line) for frame, line in stack if self.owns(frame)]
        try:
            message = str(error)[:500].encode(errors="replace").decode()
        except BaseException:
            message = ""
        raised = Raised(type(error).__name__[:80], message, list(dict.fromkeys(frames))[-8:])
        if isinstance(error, MemoryError):
            raised.type = "MemoryError"
        undefined = isinstance(error, NameError | ImportError | AttributeError)
        if undefined and (quoted := _QUOTED_NAME.search(message)):
            raised.name, raised.because = quoted[1], self._failures.get(quoted[1])
        return raised

    def _module(self, path: str) -> ModuleType:
        if path in self._modules:
            return self._modules[path]
        module = self._modules[path] = ModuleType(f"submission:{path}")
        sys.modules[module.__name__] = module  # dataclasses look themselves up there
        vars(module).update(
            __file__=path,
            __getattr__=partial(self._submodule, path),
            __builtins__={
                **vars(builtins),
                "__import__": partial(self._import, path),
                "input": _no_input,
                "display": print,
                SYNTAX_ERROR: _syntax_error,
            },
        )
        for step in self._program.modules.get(path, []):
            try:
                exec(marshal.loads(step.code), vars(module))
            except BaseException as error:
                # It matters only if a function then misses one of these names.
                self._failures.update(dict.fromkeys(step.binds, self.describe(error)))
        return module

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
        first, *rest = name.split(".")
        target = self._program.links.get(path, {}).get(first)
        if target is None:
            return builtins.__import__(name, None, None, fromlist)
        top = module = self._module(target)
        for part in rest:
            module = getattr(module, part)
        return module if fromlist else top
