"""A course's validation, as ordinary pytest items."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path


def validation_tests(
    folder: str | os.PathLike[str] = ".", *, seeds: int = 2
) -> Callable[..., None]:
    """In a test file: `test_assignments = validation_tests()`. It has an item for each rule."""
    import pytest

    from grader.authoring.validation.rules import Validation
    from grader.checks import course
    from grader.runner.launcher import Launcher

    here = Path(folder).resolve()
    validations = {a.name: Validation(a, here, seeds) for a in course.select(here, [])}
    items = [
        pytest.param(name, rule, id=f"{name}: {rule}")
        for name, validation in validations.items()
        for rule in validation.rules()
    ]
    stack = ExitStack()
    launchers: list[Launcher] = []

    @pytest.mark.parametrize(("assignment", "rule"), items)
    def test(assignment: str, rule: str, request: pytest.FixtureRequest) -> None:
        if not launchers:
            launchers.append(stack.enter_context(Launcher(rules=False)))
            request.config.add_cleanup(stack.close)
        validations[assignment].start(launchers[0])
        if problems := validations[assignment].problems(rule):
            pytest.fail("\n".join(problems), pytrace=False)

    return test
