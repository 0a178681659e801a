"""The files that describe a whole class."""

import base64
import csv
import hashlib
import io
import statistics
import zipfile
from contextlib import suppress

import numpy as np

from grader.batch.store import Store
from grader.batch.summary import Summary
from grader.files import BUNDLED, digest, replacing
from grader.lms.cells import as_text
from grader.plot import Plot
from grader.report import html
from grader.report.words import points, printable


def grades_csv(summary: Summary) -> bytes:
    names = [task.name for task in summary.assignment.graded]
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(
        [
            "student",
            "score",
            "max_score",
            "status",
            "name",
            "raw_score",
            "bonus",
            *names,
            "adjustments",
            "needs_a_look",
        ]
    )
    for line in summary.in_order():
        bonus = None if line.raw is None else line.bonus
        cells = [
            line.student.id,
            line.score,
            summary.out_of,
            line.status,
            line.student.name,
            line.raw,
            bonus,
        ]
        cells += [*map(line.by_function.get, names), line.adjustments, line.concern]
        writer.writerow(map(_cell, cells))
    return buffer.getvalue().encode()


def class_page(summary: Summary, notices: list[str], facts: list[str]) -> str:
    lines = summary.in_order()
    scores = [line.score for line in lines if line.score is not None]
    # Full marks get a bar of their own.
    tenths = np.bincount((np.array(scores) * 10 / summary.out_of + 1e-9).astype(int), minlength=11)
    names = [points(summary.out_of * tenth / 10) for tenth in range(11)]
    counts = ", ".join(
        f"{count} at {name}" for name, count in zip(names, tenths, strict=True) if count
    )
    script = (BUNDLED / "templates" / "sort.js").read_text("utf-8")
    return html.render(
        "class.html",
        summary=summary,
        lines=lines,
        graded=sum(line.status == "graded" for line in lines),
        averages=(statistics.mean(scores), statistics.median(scores)) if scores else None,
        histogram=Plot(
            f"Students by mark, rounded down to a tenth: {counts}.", "mark", "students"
        ).bars(names, tenths),
        groups=[
            g
            for _, g in sorted(
                summary.groups.items(), key=lambda item: (-len(item[1].students), item[0])
            )
        ],
        notices=notices,
        facts=facts,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def write_feedback_zip(summary: Summary, store: Store) -> bool:
    """Reports under the names by which Canvas or Moodle takes them back."""
    lines = {line.student.feedback: line for line in summary.in_order() if line.student.feedback}
    path = store.folder / "feedback.zip"
    state = digest({name: repr(line[2:]).encode() for name, line in lines.items()}).encode()
    with suppress(FileNotFoundError, zipfile.BadZipFile), zipfile.ZipFile(path) as existing:
        if existing.comment == state:
            return True
    if lines:
        with (
            replacing(path) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            archive.comment = state
            for name, line in lines.items():
                archive.write(store.report_path(line.student.id), name)
    return bool(lines)


def _cell(value: object) -> str:
    if isinstance(value, int | float):
        return points(value)
    return as_text(printable(" ".join(str(value or "").splitlines())))
