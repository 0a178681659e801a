"""The author's commands: `grade new`, `key`, `validate`, `release` and `export`."""

import os
from argparse import Namespace
from pathlib import Path

from grader.authoring.keys.private import out_of, private_key, read_for_gradescope
from grader.authoring.release import hosting, publishing, release, scaffold
from grader.authoring.validation.mutation import mutants_of, mutate
from grader.authoring.validation.requirements import (
    KEY_IS_CURRENT,
    Validation,
    library_warnings,
    tie_warnings,
)
from grader.authoring.validation.tiers import unreached_tiers
from grader.authoring.workspace import Workspace, authors_launcher
from grader.checks import course, key
from grader.classroom import gradescope
from grader.cli.arguments import COMMANDS
from grader.cli.output import check_output, progress, say
from grader.errors import GradeError
from grader.files import write
from grader.grading.report import junit, words
from grader.submission.naming import tops_of
from grader.values.show import counted

_MOST_PROBLEMS_SHOWN = 5


def run_new(options: Namespace) -> int:
    """Run `grade new`: create an assignment from the template or another one, and build its key."""
    here, name = Path.cwd(), options.assignment
    if name in COMMANDS:
        raise GradeError(f"{name} is one of grade's commands, so it cannot name an assignment.")
    for path in scaffold.create(name, here, options.source):
        say(f"wrote {path}")
    run_key(Namespace(assignments=[name], private=None, seed=None))
    say(f"After each change: grade key {name} && grade validate {name}")
    return 0


def run_release(options: Namespace) -> int:
    """Write the folder that students are given, and the files for the course's host."""
    here = Path.cwd()
    assignment = course.load(options.assignment, here)
    name, out = assignment.name, options.out or Path(f"{assignment.name}-release")
    publishing.refuse_unless_free(out, name)
    home = hosting.course_of(assignment, here)
    host = hosting.recorded(home) if options.host is None else hosting.host_at(options.host)
    with authors_launcher() as launcher:
        files = release.for_students(assignment, here, launcher)
    published = publishing.publish(assignment, files, out, host)
    how = "" if published.notebook else f". In that folder, students run: grade {name}"
    say(f"wrote {out}{how}")
    for path in published.kept:
        say(f"kept  {out / path}, which is not as a release wrote it")
    for file in published.hosted:
        say(f"wrote {file}")
    if host and options.host:
        hosting.record(home, host)
        say(f"wrote {home / hosting.HOST_FILE}, so later releases need no --host")
    if host and not host.is_folder:
        say(f"Upload what is in {hosting.TO_UPLOAD} to {host.address}")
    if published.notebook:
        say(f"Students need only {published.notebook}.")
    say(f"This is release {published.release}.")
    return 0


def run_export(options: Namespace) -> int:
    """Write the autograder zip for Gradescope."""
    here = Path.cwd()
    assignment = course.load(options.assignment, here)
    out = options.out or Path(f"{assignment.name}-gradescope.zip")
    if out.exists():
        raise GradeError(f"{out} exists already. Remove it, or choose another --out.")
    with authors_launcher() as launcher:
        workspace = Workspace.load(assignment, here, launcher)
        files = release.checked_files(workspace)
        if options.key:
            private = read_for_gradescope(workspace, options.key)
        else:
            private = private_key(assignment, here, launcher, None)
    write(out, gradescope.bundle(assignment, files, private), private=True)
    say(f"wrote {out}. It holds hidden cases, so give it to nobody.")
    total = words.points(out_of(assignment, private))
    say(f"Upload it to Gradescope, for an assignment out of {total}.")
    say("Give it a container with 1 GB more memory than the assignment's limit.")
    if questions := assignment.questions.values():
        asked = [f"{question.name} ({words.points(question.points)})" for question in questions]
        say(f"Then turn on manual grading there, and add the questions: {', '.join(asked)}.")
    return 0


def run_key(options: Namespace) -> int:
    """Build and write each assignment's public key, or one private key."""
    here = Path.cwd()
    if options.private and len(options.assignments) != 1:
        raise GradeError("--private needs exactly one assignment.")
    if options.private and options.private.exists():
        raise GradeError(f"{options.private} exists already, and a private key is never replaced.")
    if options.seed and not options.private:
        raise GradeError("--seed goes with --private: the public key has one fixed seed.")
    with authors_launcher() as launcher:
        for assignment in course.select(here, options.assignments):
            if options.private:
                built = private_key(assignment, here, launcher, options.seed)
                write(options.private, key.dump(built), private=True)
                say(f"wrote {options.private}")
                continue
            written = Workspace.load(assignment, here, launcher).write_public_key()
            for stub in written.stubs:
                say(f"wrote {stub}")
            for stub in written.removed:
                say(f"removed {stub}")
            for module in written.held_back:
                say(f"held back {module}. To hand it out, import it outside the solution markers.")
            if written.kept_own_stub:
                tops = tops_of(course.stub_of(assignment))
                own = " and ".join(str(assignment.folder / top) for top in tops) or assignment.stub
                say(f"kept  {own}, which is your own. Delete it to have one generated.")
            say(f"wrote {written.key}")
    return 0


def run_validate(options: Namespace) -> int:
    """Validate each assignment, print what fails, and return 1 if anything does."""
    check_output(options.junit, ".xml")
    here = Path.cwd()
    tests: list[junit.Test] = []
    with authors_launcher() as launcher:
        for assignment in course.select(here, options.assignments):
            validation = Validation(Workspace.load(assignment, here, launcher), options.seeds)
            tests += _report_validation(validation, options)
    if options.junit:
        write(options.junit, junit.xml("grade validate", tests))
    return 1 if any(test.problem for test in tests) else 0


def _report_validation(validation: Validation, options: Namespace) -> list[junit.Test]:
    """Print one assignment's failures, summary and warnings, and return them as JUnit tests."""
    name, solutions = validation.assignment.name, validation.solutions
    tests = {}
    for requirement in validation.requirements:
        tests[requirement] = _report_problems(name, requirement, validation.problems(requirement))
    met = sum(not test.problem for test in tests.values())
    say(
        f"{name}, out of {solutions.whole.max_score:g}: "
        f"{met} of {len(tests)} requirements are met, with the reference, "
        f"{counted(len(solutions.alternatives), 'alternative')} and "
        f"{counted(len(solutions.mistakes), 'mistake')}, "
        f"on {counted(options.seeds, 'fresh seed')}."
    )
    has_current_key = not tests[KEY_IS_CURRENT].problem  # Ties and mutants are judged by the key.
    ties = tie_warnings(validation) if has_current_key else ()
    has_tests = has_current_key and validation.assignment.imports
    for warning in (
        *ties,
        *(validation.notebooks.warnings() if has_tests else ()),
        *library_warnings(validation.assignment),
    ):
        say(f"Warning: {warning}")
    for note in unreached_tiers(validation) if has_current_key else ():
        say(f"Note: {note}")
    if options.mutate and has_current_key:
        return [*tests.values(), _report_mutation(validation)]
    return list(tests.values())


def _report_problems(
    assignment: str, requirement: str, problems: list[str], *, most: int = _MOST_PROBLEMS_SHOWN
) -> junit.Test:
    """Print the first few problems with a requirement, and return its outcome as a JUnit test."""
    if problems:
        say(f"FAILED {assignment}: {requirement}")
    for line in "\n".join(problems[:most]).splitlines():
        say(f"  {line}")
    if len(problems) > most:
        say(f"  … and {len(problems) - most} more")
    return junit.Test(assignment, requirement, "failure" if problems else None, "\n".join(problems))


def _report_mutation(validation: Validation) -> junit.Test:
    """Grade mutants (copies of the reference with one change), and print any that no check catches.

    Return the outcome as a JUnit test.
    """
    name, made = validation.assignment.name, mutants_of(validation)
    with progress(f"Grading {len(made)} mutants", len(made)) as advance:
        tally = mutate(validation, made, advance)
    folder = f"{validation.solutions.folder}{os.sep}"
    diffs = []
    for mutant, tasks in tally.survivors:
        place = validation.solutions.place(mutant.path, mutant.line).removeprefix(folder)
        diffs.append(f"@@ {place}, for {tasks[0].name}\n-{mutant.before}\n+{mutant.after}")
    problems = list(diffs)
    for waiver in tally.idle:
        problems.append(f"{waiver.where}: no surviving mutant of {waiver.function} has this line.")
    test = _report_problems(name, "no differing mutant survives", problems, most=len(problems))
    if diffs:
        say("  Add a check that catches each. If one is a right answer, list it in WAIVERS.")
    waived = f"{tally.waived} are waived, " if tally.waived else ""
    say(
        f"{name}: of {len(made)} mutants, {tally.caught} are caught, {tally.equivalent} behave "
        f"like the reference, {waived}and {len(diffs)} differ and survive."
    )
    return test
