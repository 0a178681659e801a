"""Lets a check use an earlier task's function that is right under a convention."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from grader.checks.proxy import FunctionProxy, Version
from grader.grading.feedback.conventions.adapter import Adapter
from grader.grading.marking.others import OtherFunctions
from grader.runner.remote import Budget

Adapters = Mapping[str, Adapter]  # by task


@dataclass
class AdaptedOthers(OtherFunctions):
    """Supplies other tasks' functions to a check, each of `adapters` as if it met the stub."""

    adapters: Adapters = field(default_factory=dict)

    def __call__(self, name: str, version: Version, budget: Budget) -> FunctionProxy:
        if name not in self.adapters or version in ("reference", "working"):
            return super().__call__(name, version, budget)
        adapter = self.adapters[name]
        return FunctionProxy(adapter.signature, adapter.wrap(adapter.function.remote), budget, self)
