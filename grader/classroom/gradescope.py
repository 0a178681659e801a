"""Makes the autograder zip for Gradescope, and is the program that the zip runs there."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from grader.checks import course, key
from grader.checks.assignment import Assignment
from grader.classroom.confined import ConfinedGrading
from grader.classroom.lms import archive
from grader.errors import GradeError
from grader.files import BUNDLED, own_code, write
from grader.grading.grader import examine_for_good
from grader.grading.releases.archive import zipped
from grader.grading.report import words
from grader.result import CheckResult, Result
from grader.runner import machine
from grader.runner.confinement import probe
from grader.runner.machine import MachineFault
from grader.runner.worker.shortages import lacking
from grader.submission.files import from_memory

_NOBODY = 65534
_NOT_GRADED = 3  # With no results, Gradescope shows a failed autograder, and not a zero.
_STUDENTS_MAY_IMPORT = (*machine.USUAL_LIBRARIES.values(), "seaborn", "tqdm")


def bundle(assignment: Assignment, files: dict[str, bytes], private: key.Key) -> bytes:
    """Return the autograder zip: our code, the assignment's `files`, the key and the scripts."""
    scripts = {
        path.name: path.read_bytes() for path in (BUNDLED / "templates/gradescope").iterdir()
    }
    versions = _versions(assignment, private)
    python = ".".join(versions.pop(machine.PYTHON).split(".")[:2])
    for name, text in scripts.items():
        scripts[name] = text.replace(b"ASSIGNMENT", assignment.name.encode())
    contents = {
        **scripts,
        **own_code(),
        **files,
        "requirements.txt": "\n".join([*_requirements(), *_libraries(versions), ""]).encode(),
        "python-version": f"{python}\n".encode(),
        "private.key": key.dump(private),
    }
    return zipped(contents, executable=scripts)


def _versions(assignment: Assignment, private: key.Key) -> machine.Versions:
    """Return the versions that the key records, and this machine's for what it leaves out."""
    if not private.versions:
        return machine.versions(assignment.preload)
    return machine.versions_behind(assignment.preload) | private.versions


def _libraries(versions: machine.Versions) -> list[str]:
    """List the pip requirements for the libraries that student code may import.

    Those in `versions` are pinned to the author's version. Other common libraries are unpinned.
    """
    lines = [name for name in _STUDENTS_MAY_IMPORT if name not in versions]
    for name, version in versions.items():
        lines.append(f"{name}=={machine.without_build(version)}")
    return sorted(lines)


def _requirements() -> list[str]:
    """List the packages that the grader itself needs."""
    try:
        return [line for line in metadata.requires("numgrade") or [] if "extra ==" not in line]
    except metadata.PackageNotFoundError as error:
        raise GradeError("Install numgrade with pip first: the zip lists what it needs.") from error


def run(name: str, root: Path) -> int:
    """Grade the submission in Gradescope's folder `root`, and write results/results.json.

    `name` is the assignment's name. Return the exit status. If the grader or the machine fails, no
    results are written.
    """
    source, results = root / "source", root / "results"
    results.mkdir(exist_ok=True)
    (results / "results.json").unlink(missing_ok=True)
    protections = probe()
    user = _NOBODY if os.geteuid() == 0 else None
    if user is None and not protections.landlock:
        raise GradeError("Without Landlock, this must start as root to protect its key.")
    for folder in (source, results):
        folder.chmod(0o700)
    assignment = course.load(name, source)
    private = key.read(assignment, source / "private.key")
    notices: list[str] = []
    with ConfinedGrading(assignment, protections, [str(source), str(results)], user) as confined:
        grader = confined.grader(private)
        try:
            entries = archive.entries(
                root / "submission", lambda notice: notices.append(notice.text)
            )
            work = {entry.path: entry for entry in entries}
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
                for check in result.checks:
                    if check.status == "grader_error":
                        print(check.message)
                return _NOT_GRADED
            report = _report(result, notices)
    fixed = {"output_format": "text", "stdout_visibility": "hidden"}
    facts = {
        "confinement": str(protections),
        "unprivileged": user is not None,
        "versions": machine.versions(assignment.preload),
    }
    write(results / "results.json", json.dumps({**report, **fixed, "extra_data": facts}))
    return 0


def _report(result: Result, notices: list[str]) -> dict[str, Any]:
    """Turn a result into the score, summary and list of tests that Gradescope shows."""
    first = [f"Fix first: {check.message}" for check in result.complaints()[:1]]
    blank = [
        f"Not answered: {question.name}. {question.message}"
        for question in result.questions
        if not question.answered
    ]
    lines = [f"Score: {words.mark(result)}", *first, *blank, *result.notes, *notices]
    report = {
        "score": round(result.score or 0, 2),
        "output": words.printable("\n\n".join(lines)),
        "tests": list(_tests(result.checks)),
    }
    if leaderboard := _leaderboard(result):
        report["leaderboard"] = leaderboard
    return report


def _leaderboard(result: Result) -> list[dict[str, Any]]:
    """List the figure of each accuracy check, as a column of Gradescope's leaderboard.

    Work that made a forbidden call gets none, since any function may have gained by that call.
    """
    if any(use.forbidden for use in result.libraries):
        return []
    columns = []
    for check in result.checks:
        if found := check.measured:
            order = {"order": "asc"} if found.lower_is_better else {}
            columns.append({"name": f"{found.metric} ({check.id})", "value": found.value, **order})
    return columns


def _tests(checks: Sequence[CheckResult]) -> Iterator[dict[str, Any]]:
    """Yield Gradescope's entry for each check, with its points rounded to two decimals.

    The rounding preserves the total: three checks worth a third each get 0.33, 0.34 and 0.33.
    """
    total = 0.0
    for number, check in enumerate(checks, 1):
        before = total
        if not check.extra:
            total += check.max_score
        most = round(round(total, 2) - round(before, 2), 2)
        score = most if check.score == check.max_score else min(round(check.score, 2), most)
        yield _test(number, check) | {"score": score, "max_score": most}


def _test(number: int, check: CheckResult) -> dict[str, Any]:
    """Return one check's result as an item for the "tests" list in Gradescope's results.json.

    The item has no score.
    """
    lines = [check.message, *words.details(check)]
    if check.status == "passed" and not check.private:
        lines = [words.measured(check)]
    function = f"{check.function} (extra)" if check.extra else check.function
    return {
        "number": str(number),
        "name": f"{function}: {check.title}",
        "status": "passed" if words.overall([check]) == "passed" else "failed",
        "output": words.printable("\n".join(lines)),
        "output_format": "text",
        "visibility": "visible",  # Of a hidden case, a result holds only a mark and a figure.
    }


if __name__ == "__main__":
    sys.exit(run(sys.argv[1], Path(sys.argv[2]).resolve()))
