"""The author's command `grade import`."""

from argparse import Namespace
from pathlib import Path

from grader.authoring.importing.importer import Summary, import_notebook, name_for
from grader.authoring.workspace import Workspace, authors_launcher
from grader.checks import course
from grader.cli.arguments import COMMANDS
from grader.cli.output import say
from grader.errors import GradeError
from grader.grading.report.words import points
from grader.values.show import counted

_MOST_NAMED = 12  # files


def run_import(options: Namespace) -> int:
    """Run `grade import`. Return 1 if a test was left out that the author has not waived."""
    here, name = Path.cwd(), options.name or name_for(options.notebook)
    if name in COMMANDS:
        raise GradeError(f"{name} is one of grade's commands. Give another name, with --name.")
    with authors_launcher() as launcher:
        summary = import_notebook(options.notebook, name, here, launcher)
        assignment = course.load_afresh(here / "assignments" / name)
        if summary.public.tasks:
            Workspace.load(assignment, here, launcher).write_public_key()
    _describe(summary)
    unsettled = 0
    for test in summary.private.left_out:
        is_waived = test.id in assignment.waived
        unsettled += not is_waived
        worth = f"cell {test.cell}, worth {points(test.points)}"
        say(f"{'Waived' if is_waived else 'LEFT OUT'}: {test.id} ({worth}). {test.reason}")
    if unsettled:
        say(
            "Rewrite each in the notebook and import it again. Or do without it and its points: "
            f"list it in ex.imported(waive=[…]), in assignments/{name}/checks.py."
        )
        return 1
    say(f"Next: grade validate {name} && grade release {name}")
    return 0


def _describe(summary: Summary) -> None:
    public, private = summary.public, summary.private
    visible, hidden = ([t for task in part.tasks for t in task.tests] for part in (public, private))
    total = sum(test.points for test in (*visible, *hidden))
    say(f"Imported {summary.name} from {summary.tool}, into assignments/ and solutions/.")
    say(
        f"  {counted(len(public.tasks), 'task')}, with {counted(len(visible), 'visible test')} and "
        f"{len(hidden)} hidden, out of {points(total)}"
    )
    if public.questions:
        by_hand = points(sum(question.points for question in public.questions))
        say(f"  {counted(len(public.questions), 'question')} to mark by hand, out of {by_hand}")
    for whose, files in (
        ("students", list(public.files)),
        ("the tests alone", list(private.files)),
    ):
        more = f" and {len(files) - _MOST_NAMED} more" if len(files) > _MOST_NAMED else ""
        if files:
            say(f"  files for {whose}: {', '.join(files[:_MOST_NAMED])}{more}")
    for note in summary.notes:
        say(f"Note: {note}")
