"""grade new, key, validate, release and export."""

import secrets
from argparse import Namespace
from pathlib import Path

from grader import course, key
from grader.cli.output import check_output, say
from grader.errors import GradeError
from grader.files import write
from grader.judge.keymaking import KeyMaker
from grader.report import junit
from grader.validation.mutation import mutate
from grader.validation.rules import Validation
from grader.worker.launcher import Launcher

_MOST_PROBLEMS_SHOWN = 5


def run_key(options: Namespace) -> int:
    here = Path.cwd()
    if options.private and len(options.assignments) != 1:
        raise GradeError("--private needs exactly one assignment.")
    if options.private and options.private.exists():
        raise GradeError(f"{options.private} exists already, and a private key is never replaced.")
    if options.seed and not options.private:
        raise GradeError("--seed goes with --private: the public key has one fixed seed.")
    with Launcher() as launcher:
        for assignment in course.select(here, options.assignments):
            launcher.preload(assignment.preload)
            maker = KeyMaker(assignment, course.load_solutions(assignment, here), launcher)
            if options.private:
                built = maker.private(key.read(assignment), options.seed or secrets.token_hex(16))
            else:
                built = maker.public()
            path = options.private or assignment.folder / key.PUBLIC
            write(path, key.dump(built), private=bool(options.private))
            say(f"wrote {path}")
    return 0


def run_validate(options: Namespace) -> int:
    check_output(options.junit, ".xml")
    tests: list[junit.Test] = []
    with Launcher() as launcher:
        for assignment in course.select(Path.cwd(), options.assignments):
            validation = Validation(assignment, Path.cwd(), options.seeds)
            validation.start(launcher)
            found = [_test(assignment.name, r, validation.problems(r)) for r in validation.rules()]
            held = sum(not test.problem for test in found)
            say(
                f"{assignment.name}: {held} of {len(found)} rules hold, for the reference, "
                f"{len(validation.solutions.alternatives)} alternatives and "
                f"{len(validation.solutions.mistakes)} mistakes, on {options.seeds} fresh seeds."
            )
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
    name, tally = validation.assignment.name, mutate(validation)
    diffs = [f"@@ {name}.py, line {m.line}\n-{m.before}\n+{m.after}" for m in tally.survivors]
    test = _test(name, "no differing mutant survives", diffs, most=len(diffs))
    total = tally.caught + len(tally.equivalent) + len(diffs)
    say(
        f"{name}: of {total} mutants, {tally.caught} are caught, {len(tally.equivalent)} behave "
        f"like the reference, and {len(diffs)} differ and survive."
    )
    return test
