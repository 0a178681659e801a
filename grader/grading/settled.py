"""Which marks can be shown while later functions are still being marked."""

from collections.abc import Sequence

from grader.authoring.assignment import Assignment
from grader.authoring.task import Task
from grader.key import Key
from grader.marking.verdict import Verdicts


def settled(
    assignment: Assignment, key: Key, tasks: Sequence[Task], so_far: Verdicts
) -> list[Task]:
    """The first of the tasks, up to one whose mark might yet change."""
    if key.hidden or key.private or _forbids(assignment):
        return []
    done = []
    for task in tasks:
        if task.name not in so_far or _may_be_charged(key, task):
            break
        done.append(task)
    return done


def _forbids(assignment: Assignment) -> bool:
    for task in assignment.tasks.values():
        if any(rule.is_forbidden for rule in assignment.library_rules(task).values()):
            return True
    return False


def _may_be_charged(key: Key, task: Task) -> bool:
    """For breaking down in another task's check, which then passes on the key's recordings."""
    for frozen in key.public.values():
        recorded = [one.function for one in frozen.recordings]
        if task.name in (frozen.uses or recorded):
            return True
    return False
