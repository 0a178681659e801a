"""grade new, key, validate, release and export."""

import os
from argparse import Namespace
from pathlib import Path

from msgspec import UNSET

from grader.authoring.keys.maker import KeyMaker
from grader.authoring.keys.private import lost_by_reference, out_of, private_key
from grader.authoring.release import release, scaffold
from grader.authoring.solutions import load_solutions
from grader.authoring.stubs import generate
from grader.authoring.stubs.markers import has_solutions
from grader.authoring.validation import libraries, ties
from grader.authoring.validation.mutation import mutants_of, mutate
from grader.authoring.validation.rules import Validation
from grader.checks import course, key
from grader.checks.assignment import Assignment
from grader.classroom.gradescope import export
from grader.cli.arguments import COMMANDS
from grader.cli.output import check_output, progress, say
from grader.errors import GradeError
from grader.files import write, write_new
from grader.grading.report import junit, words
from grader.runner.launcher import Launcher
from grader.values.show import counted

_MOST_PROBLEMS_SHOWN = 5


def run_new(options: Namespace) -> int:
    here, name = Path.cwd(), options.assignment
    if name in COMMANDS:
        raise GradeError(f"{name} is one of grade's commands, so it cannot name an assignment.")
    for path in scaffold.create(name, here, options.source):
        say(f"wrote {path}")
    run_key(Namespace(assignments=[name], private=None, seed=None))
    say(f"After each change: grade key {name} && grade validate {name}")
    return 0


def run_release(options: Namespace) -> int:
    assignment = course.load(options.assignment, Path.cwd())
    out = options.out or Path(f"{assignment.name}-release")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise GradeError(f"{out} exists already. Remove it, or choose another --out.")
    with Launcher(rules=False) as launcher:
        files = release.for_students(assignment, Path.cwd(), launcher)
    write_new(out, files)
    say(f"wrote {out}. In that folder, students run: grade {assignment.name}")
    return 0


def run_export(options: Namespace) -> int:
    here = Path.cwd()
    assignment = course.load(options.assignment, here)
    out = options.out or Path(f"{assignment.name}-gradescope.zip")
    if out.exists():
        raise GradeError(f"{out} exists already. Remove it, or choose another --out.")
    with Launcher(rules=False) as launcher:
        files = release.checked_files(assignment, here, launcher)
        if options.key:
            private, solutions = key.read(assignment, options.key), load_solutions(assignment, here)
            if check := lost_by_reference(assignment, solutions, private, launcher):
                raise GradeError(f"{options.key} is stale: the reference fails {check} on it.")
            if (
                private.hidden
                and (private.private.files if private.private else {}) != solutions.private_files
            ):
                raise GradeError(f"{options.key} is stale: the private checks have changed.")
        else:
            private = private_key(assignment, here, launcher, None)
    if not private.hidden:
        raise GradeError(f"{options.key} is a public key, and Gradescope needs a private one.")
    write(out, export.bundle(assignment, files, private), private=True)
    say(f"wrote {out}. It holds hidden cases, so give it to nobody.")
    total = words.points(out_of(assignment, private))
    say(f"Upload it to Gradescope, for an assignment out of {total}.")
    say("Give it a container with 1 GB more memory than the assignment's limit.")
    asked = [f"{one.name} ({words.points(one.points)})" for one in assignment.questions.values()]
    if asked:
        say(f"Then turn on manual grading there, and add the questions: {', '.join(asked)}.")
    return 0


def run_key(options: Namespace) -> int:
    here = Path.cwd()
    if options.private and len(options.assignments) != 1:
        raise GradeError("--private needs exactly one assignment.")
    if options.private and options.private.exists():
        raise GradeError(f"{options.private} exists already, and a private key is never replaced.")
    if options.seed and not options.private:
        raise GradeError("--seed goes with --private: the public key has one fixed seed.")
    with Launcher(rules=False) as launcher:
        for assignment in course.select(here, options.assignments):
            launcher.preload(assignment.preload)
            if options.private:
                built = private_key(assignment, here, launcher, options.seed)
            else:
                built = _public_key(assignment, here, launcher)
            path = options.private or assignment.folder / key.PUBLIC
            write(path, key.dump(built), private=bool(options.private))
            say(f"wrote {path}")
    return 0


def _public_key(assignment: Assignment, here: Path, launcher: Launcher) -> key.Key:
    """The stubs are written only once it is built, since it is what says that they were made."""
    solutions = load_solutions(assignment, here)
    due = generate.due(assignment, solutions)
    built = KeyMaker(assignment, solutions, launcher).public()
    built.stubs = generate.digests(due) or UNSET
    for name, text in due.items():
        if generate.on_disk(assignment, name) != text:
            write(assignment.folder / name, text)
            say(f"wrote {assignment.folder / name}")
    if not due and has_solutions(solutions.reference):
        say(f"kept  {assignment.stub}, which is your own. Delete it to have one generated.")
    return built


def run_validate(options: Namespace) -> int:
    check_output(options.junit, ".xml")
    tests: list[junit.Test] = []
    with Launcher(rules=False) as launcher:
        for assignment in course.select(Path.cwd(), options.assignments):
            validation = Validation(assignment, Path.cwd(), options.seeds)
            validation.start(launcher)
            found = [_test(assignment.name, r, validation.problems(r)) for r in validation.rules()]
            held = sum(not test.problem for test in found)
            say(
                f"{assignment.name}, out of {validation.solutions.whole.max_score:g}: "
                f"{held} of {len(found)} rules hold, for the reference, "
                f"{counted(len(validation.solutions.alternatives), 'alternative')} and "
                f"{counted(len(validation.solutions.mistakes), 'mistake')}, "
                f"on {counted(options.seeds, 'fresh seed')}."
            )
            warnings = () if found[0].problem else ties.warnings(validation)
            for warning in (*warnings, *libraries.warnings(assignment)):
                say(f"Warning: {warning}")
            if options.mutate and not found[0].problem:
                found.append(_mutation_test(validation))
            tests += found
    if options.junit:
        write(options.junit, junit.xml("grade validate", tests))
    return 1 if any(test.problem for test in tests) else 0


def _test(
    assignment: str, rule: str, problems: list[str], *, most: int = _MOST_PROBLEMS_SHOWN
) -> junit.Test:
    if problems:
        say(f"FAILED {assignment}: {rule}")
    for line in "\n".join(problems[:most]).splitlines():
        say(f"  {line}")
    if len(problems) > most:
        say(f"  … and {len(problems) - most} more")
    return junit.Test(assignment, rule, "failure" if problems else None, "\n".join(problems))


def _mutation_test(validation: Validation) -> junit.Test:
    name, made = validation.assignment.name, mutants_of(validation)
    with progress(f"Grading {len(made)} mutants", len(made)) as advance:
        tally = mutate(validation, made, advance)
    folder = f"{validation.solutions.path.parent}{os.sep}"
    diffs = []
    for mutant in tally.survivors:
        place = validation.solutions.place(mutant.line).removeprefix(folder)
        diffs.append(f"@@ {place}, for {mutant.function}\n-{mutant.before}\n+{mutant.after}")
    idle = [f"{w.where}: no surviving mutant of {w.function} has this line." for w in tally.idle]
    test = _test(name, "no differing mutant survives", diffs + idle, most=len(diffs + idle))
    if diffs:
        say("  Add a check that catches each. If one is a right answer, list it in WAIVERS.")
    waived = f"{tally.waived} are waived, " if tally.waived else ""
    say(
        f"{name}: of {len(made)} mutants, {tally.caught} are caught, {tally.equivalent} behave "
        f"like the reference, {waived}and {len(diffs)} differ and survive."
    )
    return test
