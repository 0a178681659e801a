"""How often the line that was changed is among the suspects. The slips are in `slips/`.

Each file there is a right solution. A comment that starts with `#! ` is a slip: it takes the
place of the line of code above it.
"""

import json
from collections import Counter
from pathlib import Path

from benchmarks import measure
from benchmarks.classes import ROOT

SLIPS = Path(__file__).parent / "slips"
EXAMPLES = ROOT / "examples/course"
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


def outcome(result, line):
    """By the first complaint, which is what a student reads."""
    lost = [c for c in result["checks"] if c["status"] != "passed" and c["cause"] is None]
    leads = [c for c in lost if c["status"] != "not_attempted" or c["suspects"]]
    leads.sort(key=lambda check: check["extra"])
    lines = [place["line"] for check in leads[:1] for place in check["suspects"]]
    if line in lines:
        return OUTCOMES[line != lines[0]]
    return OUTCOMES[3 if lines else 2]


def count(grade, file, work):
    name, counts = file.stem.split("-")[0], Counter()
    course = ROOT if (ROOT / "assignments" / name).is_dir() else EXAMPLES
    work.mkdir(parents=True)
    for source, line in slips_in(file):
        (work / f"{name}.py").write_text(source)
        command = [grade, name, work / f"{name}.py", "--json", "--report", work / "report.html"]
        cost = measure.run(command, course)
        printed = next(one for one in cost.output.splitlines() if one.startswith("{"))
        counts[outcome(json.loads(printed), line)] += 1
    return counts
