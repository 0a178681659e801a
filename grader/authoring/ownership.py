"""Decides which tasks' checks answer for each function of the reference.

A mistake or a mutant may lie in a function that is no task, such as a helper in another module.
"""

from grader.checks.assignment import Assignment
from grader.checks.source import Code, Written
from grader.checks.task import Task


def own_functions(assignment: Assignment, code: Code) -> dict[Written, Task]:
    """Map each function that is declared as a task to that task. A class has its `__init__`."""
    found: dict[Written, Task] = {}
    for task in assignment.tasks.values():
        if function := code.function(task.name):
            found.setdefault(function, task)
    return found


def answerable(assignment: Assignment, code: Code, *, loosely: bool) -> dict[Written, list[Task]]:
    """Map functions of the reference to the tasks that answer for them, the closest first.

    A task answers for its own function, and for any that it calls and that is no task. A class
    that is marked as a whole answers for all its methods. If `loosely`, so does any class, and a
    task answers for every method of the classes that it uses.
    """
    own = own_functions(assignment, code)
    tasks = [task for task in assignment.tasks.values() if not task.given]
    starts = {task: [function] for task in tasks if (function := code.function(task.name))}
    found: dict[Written, list[Task]] = {}

    def add(task: Task, functions: list[Written]) -> None:
        for function in functions:
            if task not in found.setdefault(function, []):
                found[function].append(task)

    for task, functions in starts.items():
        add(task, functions)
    for task in tasks:
        is_class = task.signature.owner == task.name
        if is_class and (loosely or not task.signature.methods):
            methods = [method for method in code.methods(task.name) if method not in own]
            starts[task] = [*starts.get(task, []), *methods]
    for task, functions in starts.items():
        add(task, functions)
        for function in functions:
            add(task, code.reached(function, own, every_method=loosely))
    return found


def affected(assignment: Assignment, tasks: list[Task]) -> list[Task]:
    """List the tasks whose checks could see a change to the code of these tasks.

    They are the tasks themselves. If one leaves state behind, as `__init__` or `fit` does, so are
    the tasks that need it to be called first.
    """
    found = []
    for task in tasks:
        own = task.signature
        found.append(assignment.tasks[task.name])
        if own.owner or own.kept:
            found += [later for later in assignment.graded if later.comes_after(task)]
    return [task for task in dict.fromkeys(found) if task.checks]
