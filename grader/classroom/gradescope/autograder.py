"""The program that runs inside Gradescope."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from grader.checks import course, key
from grader.classroom.lms import archive
from grader.errors import GradeError
from grader.files import write
from grader.grading.grader import Grader, examine_for_good
from grader.grading.report import words
from grader.result import CheckResult, Result
from grader.runner import machine
from grader.runner.confinement import probe, prove
from grader.runner.machine import MachineFault
from grader.runner.worker.shortages import lacking
from grader.submission.files import from_memory

_NOBODY = 65534
_NOT_GRADED = 3  # With no results, Gradescope shows a failed autograder, and not a zero.


def run(name: str, root: Path) -> int:
    source, results = root / "source", root / "results"
    results.mkdir(exist_ok=True)
    (results / "results.json").unlink(missing_ok=True)
    offer, user = probe(), _NOBODY if os.geteuid() == 0 else None
    if user is None and not offer.landlock:
        raise GradeError("Without Landlock, this must start as root to protect its key.")
    for folder in (source, results):
        folder.chmod(0o700)
    assignment = course.load(name, source)
    private = key.read(assignment, source / "private.key")
    notices: list[str] = []
    with offer.launcher([str(source), str(results)], user) as launcher:
        launcher.preload(assignment.preload)
        prove(launcher, assignment.limits)
        grader = Grader(assignment, private, launcher)
        try:
            work = {e.path: e for e in archive.entries(root / "submission", notices.append)}
            submission = from_memory("Your submission", archive.contents(work, notices.append))
            result = examine_for_good(grader, submission).result
        except MachineFault as fault:
            print(f"{fault} Give the autograder a larger container, or run it again.")
            return _NOT_GRADED
        except GradeError as error:
            if isinstance(error.__cause__, OSError) and lacking(error.__cause__):
                raise
            report = {"score": 0, "output": words.printable("\n".join([str(error), *notices]))}
        else:
            if result.score is None:
                print(*(c.message for c in result.checks if c.status == "grader_error"), sep="\n")
                return _NOT_GRADED
            report = _report(result, notices)
    fixed = {"output_format": "text", "stdout_visibility": "hidden"}
    facts = {
        "confinement": str(offer),
        "unprivileged": user is not None,
        "versions": machine.versions(),
    }
    write(results / "results.json", json.dumps({**report, **fixed, "extra_data": facts}))
    return 0


def _report(result: Result, notices: list[str]) -> dict[str, Any]:
    first = [f"Fix first: {check.message}" for check in result.complaints()[:1]]
    blank = [f"Not answered: {q.name}. {q.message}" for q in result.questions if not q.answered]
    lines = [f"Score: {words.mark(result)}", *first, *blank, *result.notes, *notices]
    return {
        "score": round(result.score or 0, 2),
        "output": words.printable("\n\n".join(lines)),
        "tests": list(_tests(result.checks)),
    }


def _tests(checks: Sequence[CheckResult]) -> Iterator[dict[str, Any]]:
    """Running totals are rounded, so that three thirds of a point still add up to one."""
    total = 0.0
    for number, check in enumerate(checks, 1):
        before, total = total, total + (0 if check.extra else check.max_score)
        most = round(round(total, 2) - round(before, 2), 2)
        score = most if check.score == check.max_score else min(round(check.score, 2), most)
        yield _test(number, check) | {"score": score, "max_score": most}


def _test(number: int, check: CheckResult) -> dict[str, Any]:
    lines = [check.message, *words.details(check)]
    return {
        "number": str(number),
        "name": f"{check.function}{' (extra)' * check.extra}: {check.title}",
        "status": "passed" if check.status == "passed" else "failed",
        "output": words.printable("\n".join(lines)),
        "output_format": "text",
        "visibility": "visible",  # A result holds nothing of a hidden case but a yes or a no.
    }


if __name__ == "__main__":
    sys.exit(run(sys.argv[1], Path(sys.argv[2]).resolve()))
