"""How often the line that was changed is among the suspects.

Each file in `slips/` is a right solution. A comment that starts with `#! ` is a slip: it takes the
place of the line of code above it. The files in `two_faults/` have such comments in pairs.
"""

import json
import re
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path
from typing import NamedTuple

from benchmarks import measure
from benchmarks.classes import ROOT

SLIPS = Path(__file__).parent / "slips"
TWO_FAULTS = Path(__file__).parent / "two_faults"
COURSES = (ROOT, ROOT / "examples/course", ROOT / "examples/deep")
OUTCOMES = ("first", "second or third", "none given", "missed")


def slips_in(file):
    """Each program with one slip, and the number of its faulty line."""
    right, slips = [], []
    for line in file.read_text().splitlines():
        if line.lstrip().startswith("#! "):
            slips.append((len(right), line.replace("#! ", "", 1)))
        else:
            right.append(line)
    return [("\n".join([*right[: n - 1], slip, *right[n:]]) + "\n", n) for n, slip in slips]


def assignment_of(file):
    """The name of the assignment that a file solves, and the folder of its course."""
    name = file.stem.split("-")[0]
    return name, next(course for course in COURSES if (course / "assignments" / name).is_dir())


def first_complaint(result):
    """The failed check that a student reads first, or None."""
    lost = [c for c in result["checks"] if c["status"] != "passed" and c["cause"] is None]
    leads = [c for c in lost if c["status"] != "not_attempted" or c["suspects"]] or lost
    return min(leads, key=lambda check: check["extra"], default=None)


def outcome(result, line):
    lead = first_complaint(result)
    lines = [place["line"] for place in lead["suspects"]] if lead else []
    if line in lines:
        return OUTCOMES[line != lines[0]]
    return OUTCOMES[3 if lines else 2]


def by_the_command(grade, file, work):
    """A function that grades a source, for the assignment that `file` solves."""
    name, course = assignment_of(file)
    work.mkdir(parents=True)

    def graded(source):
        (work / f"{name}.py").write_text(source)
        command = [grade, name, work / f"{name}.py", "--json", "--report", work / "report.html"]
        lines = measure.run(command, course).output.splitlines()
        return json.loads(next(line for line in lines if line.startswith("{")))

    return graded


def count(grade, file, work):
    graded = by_the_command(grade, file, work)
    return Counter(outcome(graded(source), line) for source, line in slips_in(file))


class TwoFaults(NamedTuple):
    """A right solution, and the text of two faulty lines by their numbers. A missing one is ""."""

    right: list[str]
    faults: dict[int, str]

    def source(self, *numbers):
        """The program with the faults on these lines."""
        lines = [*self.right]
        for number in numbers:
            lines[number - 1] = self.faults[number]
        return "\n".join(lines) + "\n"


def two_faults_in(file):
    """Each program of a file in `two_faults/`, where `#3! ` marks a faulty line of the third."""
    right, faults = [], defaultdict(dict)
    for line in file.read_text().splitlines():
        if marked := re.fullmatch(r"( *)#(\d+)! (.*)", line):
            indent, program, code = marked.groups()
            faults[program][len(right)] = "" if code == "-" else indent + code
        else:
            right.append(line)
    return [TwoFaults(right, pair) for pair in faults.values()]


def faults_found(program, graded):
    """How many faults are found in turn: one among the first suspects, and then the other.

    `graded` turns a source into its result, as a dict. It is -1 if only sound lines are named.
    """
    left = list(program.faults)
    while left:
        lead = first_complaint(graded(program.source(*left)))
        suspects = list(zip(lead["suspects"], lead["clues"], strict=True)) if lead else []
        named = [n for one in suspects for n in left if _points_at(program, n, *one, graded)]
        if not named:
            return -1 if suspects and len(left) == 2 else 2 - len(left)
        left.remove(named[0])
    return 2


def _points_at(program, number, place, clue, graded):
    """For a line that is missing, a suspect counts if putting it back there earns full marks."""
    if program.faults[number]:
        return place["line"] == number
    lines, missing = program.source(number).splitlines(), program.right[number - 1]
    beside = re.match(" *", lines[place["line"] - 1])[0] + missing.strip()
    sides = {"before": [1], "after": [0], None: [0, 1]}[clue["gap"]]
    for side, line in product(sides, dict.fromkeys([missing, beside])):
        at = place["line"] - side
        if not first_complaint(graded("\n".join([*lines[:at], line, *lines[at:]]))):
            return True
    return False
