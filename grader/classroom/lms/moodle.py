"""Reads what Moodle's grading worksheet says of each participant.

Headings are recognised in English, German, French, Spanish, Italian, Portuguese and Dutch. Cells
are recognised by their form, which is the same in every language.
"""

import re
import unicodedata
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from grader.classroom.lms.dates import parse_time
from grader.classroom.lms.student import ListedPerson
from grader.classroom.lms.table import Row, Table
from grader.errors import GradeError

ID = ("identifier", "id", "identifiant", "identificador", "identificativo", "identificatie")
GRADE = (
    *("grade", "bewertung", "note", "calificación", "valutazione", "nota", "avaliação", "cijfer"),
)
NAME = (
    *("fullname", "vollständigername", "nomcomplet", "nombrecompleto", "nomecompleto"),
    *("volledigenaam", "nome"),
)
OTHER_IDS = (
    *("emailaddress", "emailadresse", "adressedecourriel", "direccióndecorreo", "indirizzoemail"),
    *("endereçodeemail", "emailadres", "idnumber", "idnummer", "matrikelnummer", "númerodeid"),
    *("username", "anmeldename"),
)
MAXIMUM = (
    *("maximumgrade", "bestwertung", "notemaximale", "calificaciónmáxima", "votomassimo"),
    *("valutazionemassima", "notamáxima", "maximumcijfer", "maximaalcijfer"),
)
SCALE = ("scale", "skala", "barème", "escala", "scala", "schaal")
_GROUP = re.compile(r"(gro?up|groep)\w{0,3}")
_STATUS = ("status", "statut", "estado", "estatus", "stato")
# French `Date limite` comes last: beside the older `Date de remise`, it is the cut-off date.
_DUE = (
    *("duedate", "fälligkeitsdatum", "datederemise", "fechadeentrega", "termineconsegne"),
    *("datadeentrega", "datalimiteparasubmetertrabalhos", "uitersteinleverdatum", "datelimite"),
)
_DRAFT = re.compile(r"(?i)^draft\b|^[^(\d]+\([^\d)]+\)$")  # Draft (not submitted)
_YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)")
_NO_WORK = re.compile(r"(?i)(no|keine|pas|aucun|sin|nessun|nenhum|geen|não)\w? ")
_NO = ("no", "nein", "non", "não", "nee")


def participant(cell: str) -> str:
    """Return the number in a cell such as "Participant 501", or else the cell as it is."""
    found = re.fullmatch(r"[^\d@]*(\d+)", cell)
    return found[1] if found else cell


def is_locked(table: Table, row: Row, marks: int) -> bool:
    """Say whether Moodle forbids changing a row's mark. `marks` is the mark column's index.

    The answer is in the column "Grade can be changed". If the worksheet is not in English, that
    column is looked for two or three columns after the mark.
    """
    labelled = table.column("gradecanbechanged")
    columns = (marks + 2, marks + 3) if labelled is None else (labelled,)
    return any(row[column].casefold() in _NO for column in columns)


def needed_columns(table: Table, marks: int) -> list[int]:
    """List the columns, apart from the first, without which Moodle refuses an uploaded worksheet.

    `marks` is the index of the column of marks.
    """
    labelled = table.column("lastmodifiedgrade")
    if labelled is not None:
        return [labelled]
    if modified := _modified_columns(table):
        return modified[1:]
    # With no submission plugin, the time of marking is the only heading with brackets.
    return [i for i, cell in enumerate(table.header.cells) if i > marks and "(" in _plain(cell)]


def with_details(table: Table, rows: list[Row], people: list[ListedPerson]) -> list[ListedPerson]:
    """Return copies of `people` with details filled in from Moodle's grading worksheet.

    `rows` has one row of `table` for each person, in the same order. The details are the person's
    group, due date, hand-in time and submission status.
    """
    group = table.column(*filter(_GROUP.fullmatch, table.labels))
    submitted = table.column("lastmodifiedsubmission")
    if submitted is None:
        submitted = next(iter(_modified_columns(table)), None)
    status, due = _status_column(table, rows), table.column(*_DUE)
    if due is None and submitted is not None:
        due = _due_by_position(rows, before=submitted)
    detailed = []
    for row, person in zip(rows, people, strict=True):
        state, *remarks = _plain(row[status]).split(" - ")
        own_due = (_extension(remarks) or row[due]).strip("- ")
        time = row[submitted].strip("- ")
        handed_in, until = _time(time), _time(own_due)
        seems_submitted = bool(time) or state.startswith("Submitted")
        detailed.append(
            replace(
                person,
                group=row[group],
                submitted=handed_in,
                due=until,
                unreadable_time="" if handed_in else time,
                unreadable_due="" if until else own_due,
                draft=bool(_DRAFT.search(state)),
                has_work=seems_submitted and not _NO_WORK.match(state),
            )
        )
    return detailed


def _extension(remarks: list[str]) -> str:
    """Return the date of a deadline extension, as text, or "" if there is none.

    `remarks` are the notes in a Moodle status cell, such as "Extension granted until: ...". The
    extension is recognised, in any language, as the note that contains a year.
    """
    for remark in remarks:
        if _YEAR.search(remark):
            return re.sub(r"^[^\d:]*:", "", remark)  # Extension granted until:
    return ""


def _status_column(table: Table, rows: list[Row]) -> int | None:
    """Return the index of the "Status" column of a Moodle worksheet, or None.

    If no heading matches, use the first column in which a cell mentions a draft or an extension.
    """
    if (labelled := table.column(*_STATUS)) is not None:
        return labelled
    marks = next(iter(table.columns(GRADE)), len(table.labels))
    end = min(marks, *_modified_columns(table), len(table.labels))
    for column in range(2, end):
        for row in rows:
            state, *remarks = _plain(row[column]).split(" - ")
            if _DRAFT.search(state) or _extension(remarks):
                return column
    return None


def _due_by_position(rows: list[Row], before: int) -> int | None:
    """Guess the index of the due-date column without reading the headings, or return None.

    When an assignment has overrides, Moodle puts three date columns after the status column, with
    the due date in the middle. The other two may be empty. Look for that pattern to the left of the
    column with the index `before`.
    """
    for status in range(1, before - 3):
        is_status = all(row[status] and not _looks_like_a_date(row[status]) for row in rows)
        dates = [row[status + step] for row in rows for step in (1, 2, 3) if row[status + step]]
        if is_status and dates and all(map(_looks_like_a_date, dates)):
            return status + 2
    return None


def _looks_like_a_date(cell: str) -> bool:
    return bool(_YEAR.search(cell) and re.search(r"\d[:.h]\d\d", cell)) and " - " not in cell


def _modified_columns(table: Table) -> list[int]:
    """Return the column indexes of "Last modified (submission)" and "Last modified (grade)".

    The headings may be translated, so look for two that have the same text before a "(".
    """
    headings = [_plain(cell) for cell in table.header.cells]
    starts = [heading.partition("(")[0] if "(" in heading else "" for heading in headings]
    return [i for i, start in enumerate(starts) if start and starts.count(start) == 2][:2]


def _plain(text: str) -> str:
    """Turn full-width brackets and colons into ordinary ones."""
    return unicodedata.normalize("NFKC", text)


def _time(text: str) -> datetime | None:
    """Parse the date and time in a cell of a Moodle worksheet, or return None if it has none."""
    with suppress(GradeError):
        return parse_time(text, "") if any(map(str.isdigit, text)) else None
    return None
