"""Over every slip and every two-fault program: no false praise, and no repair given away."""

import json
import re
from functools import cache
from html import unescape
from itertools import chain

import pytest

from benchmarks import finding
from grader.checks import course, key
from grader.grading.feedback.search.repairs import Repairer
from grader.grading.grader import Grader
from grader.grading.report import html, words
from grader.submission import files

# For each faulty line that is rightly praised: the change that is named, and the line after it.
CHANGES = {
    "labels_for_this_class = np.where(y == current_class + 1, 1.0, 0.0)": (
        "count the labels in `y` from 0",
        "labels_for_this_class = np.where(y == current_class, 1.0, 0.0)",
    ),
    "for label in range(1, num_labels + 1)": (
        "count the labels in `y` from 0",
        "for label in range(0, num_labels)",
    ),
    "return table.loc[held_out], table.loc[~held_out]": (
        "in the stub's order",
        "return table.loc[~held_out], table.loc[held_out]",
    ),
    "return reduce(advance, range(steps), (x, 0.0))": (
        "return `x` alone",
        "return reduce(advance, range(steps), (x, 0.0))[0]",
    ),
}
FILES = [
    pytest.param(file, id=f"{file.parent.name}/{file.stem}", marks=[pytest.mark.deep] * file.name.startswith("classifier"))
    for file in sorted([*finding.SLIPS.glob("*.txt"), *finding.TWO_FAULTS.glob("*.txt")])
]  # fmt: skip


def programs_in(file):
    """Each wrong program, with the right text of its faulty lines."""
    if file.parent == finding.TWO_FAULTS:
        for program in finding.two_faults_in(file):
            yield program.source(*program.faults), [program.right[n - 1] for n in program.faults]
        return
    right = [line for line in file.read_text().splitlines() if "#! " not in line]
    for source, line in finding.slips_in(file):
        yield source, [right[line - 1]]


def bare(text):
    """Without spaces or brackets, which an edit adds freely."""
    return re.sub(r"[\s()]", "", text)


def everything_shown(result):
    lines = [line for check in result.checks for line in (check.message, *words.details(check))]
    page = unescape(re.sub("<[^>]+>", "", html.report(result)))
    shown = "\n".join([page, json.dumps(result.to_dict(), ensure_ascii=False), *lines])
    return "\n".join(map(bare, shown.splitlines()))  # or the ends of two lines might spell an edit


@pytest.mark.parametrize("file", FILES)
def test_praise_is_borne_out_and_no_repair_is_shown(file, request, monkeypatch):
    name, folder = finding.assignment_of(file)
    launcher = request.getfixturevalue("deep_launcher" if name == "classifier" else "launcher")
    assignment = course.load(name, folder)
    launcher.preload(assignment.preload)
    grader, found, make = Grader(assignment, key.read(assignment), launcher), [], Repairer._make

    def noting(self, trials):
        make(self, trials)
        found.extend(chain(*self._found.whole, *self._found.partial, self._version.kept))

    @cache
    def graded(source, only=None):
        return grader.grade(files.from_memory("work", {f"{name}.py": source.encode()}), only)

    monkeypatch.setattr(Repairer, "_make", noting)
    searched = 0
    for source, right_lines in programs_in(file):
        found.clear()
        result = graded(source)
        assert not any("could not be worked out" in note for note in result.notes)
        for praised in result.complaints():
            if "mathematics is right" in praised.message:
                [line] = [line for line in CHANGES if line in source]
                advice, changed = CHANGES[line]
                assert advice in praised.message
                assert graded(source.replace(line, changed), praised.function).full_marks
        searched += bool(found)
        new_code = [*right_lines, *(edit.expression for edit in found)]
        # A name by itself, or numbers, are bound to be somewhere, and so is what the stub says.
        secrets = {bare(code) for code in new_code if re.search(r"[a-z]\w*\W+\w", bare(code))}
        known, shown = bare(source + assignment.stub.read_text("utf-8")), everything_shown(result)
        assert [code for code in secrets if code in shown and code not in known] == []
    assert searched
