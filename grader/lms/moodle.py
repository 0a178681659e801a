"""What a Moodle worksheet says of each participant.

Headings are in English, German, French, Spanish, Italian, Portuguese and Dutch. Cells are known
by their form, which is the same in every language.
"""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from grader.errors import GradeError
from grader.lms.student import Person
from grader.lms.table import Row, Table
from grader.lms.times import parse_time

ID = ("identifier", "id", "identifiant", "identificador", "identificativo", "identificatie")
GRADE = ("grade", "bewertung", "note", "calificación", "valutazione", "nota", "cijfer")
NAME = (
    *("fullname", "vollständigername", "nomcomplet", "nombrecompleto", "nomecompleto"),
    "volledigenaam",
)
OTHER_IDS = (
    *("emailaddress", "emailadresse", "adressedecourriel", "direccióndecorreo", "indirizzoemail"),
    *("endereçodeemail", "emailadres", "idnumber", "idnummer", "matrikelnummer", "númerodeid"),
    *("username", "anmeldename"),
)
MAXIMUM = (
    *("maximumgrade", "bestwertung", "notemaximale", "calificaciónmáxima", "votomassimo"),
    *("notamáxima", "maximumcijfer"),
)
SCALE = ("scale", "skala", "barème", "escala", "scala", "schaal")
_GROUP = re.compile(r"(gro?up|groep)\w{0,3}")
_STATUS = ("status", "statut", "estado", "estatus", "stato")
_DUE = (
    *("duedate", "fälligkeitsdatum", "datederemise", "fechadeentrega", "termineconsegne"),
    *("datadeentrega", "uitersteinleverdatum"),
)
_DRAFT = re.compile(r"(?i)^draft\b|^[^(\d]+\([^\d)]+\)$")  # Draft (not submitted)
_EXTENSION = re.compile(r"[^:]*:(.*\b\d{4}\b.*)")  # Extension granted until: 3 April 2026
_NO_WORK = re.compile(r"(?i)(no|keine|pas|aucun|sin|nessun|nenhum|geen|não)\w? ")
_NO = ("no", "nein", "non", "não", "nee")


def participant(cell: str) -> str:
    """The number in "Participant 501"."""
    found = re.fullmatch(r"[^\d@]*(\d+)", cell)
    return found[1] if found else cell


def is_locked(table: Table, row: Row, marks: int) -> bool:
    """`Grade can be changed` follows the mark, its maximum and perhaps a workflow's state."""
    labelled = table.column("gradecanbechanged")
    columns = (marks + 2, marks + 3) if labelled is None else (labelled,)
    return any(row[column].casefold() in _NO for column in columns)


def with_details(table: Table, rows: list[Row], people: list[Person]) -> list[Person]:
    group = table.column(*filter(_GROUP.fullmatch, table.labels))
    status, due, submitted = _status_column(table, rows), table.column(*_DUE), _time_column(table)
    detailed = []
    for row, person in zip(rows, people, strict=True):
        state, *remarks = row[status].split(" - ")
        granted = [found[1] for text in remarks if (found := _EXTENSION.fullmatch(text))]
        own_due, time = (
            text.strip("- ") for text in (next(iter(granted), row[due]), row[submitted])
        )
        handed_in, until = _time(time), _time(own_due)
        detailed.append(
            replace(
                person,
                group=row[group],
                submitted=handed_in,
                due=until,
                unreadable_time="" if handed_in else time,
                unreadable_due="" if until else own_due,
                draft=bool(_DRAFT.search(state)),
                has_work=(bool(time) or state.startswith("Submitted"))
                and not _NO_WORK.match(state),
            )
        )
    return detailed


def _status_column(table: Table, rows: list[Row]) -> int | None:
    """In an unknown language, it is the one after the name that has a draft or an extension."""
    if (labelled := table.column(*_STATUS)) is not None or table.columns(GRADE):
        return labelled
    for column in range(2, min(len(table.labels), 8)):
        for state, *remarks in (row[column].split(" - ") for row in rows):
            if _DRAFT.search(state) or any(map(_EXTENSION.fullmatch, remarks)):
                return column
    return None


def _time_column(table: Table) -> int | None:
    """`Last modified (submission)` is the first of two headings that differ in their brackets."""
    if (labelled := table.column("lastmodifiedsubmission")) is not None:
        return labelled
    starts = [cell.partition("(")[0] if "(" in cell else "" for cell in table.header.cells]
    return next((i for i, start in enumerate(starts) if start and starts.count(start) == 2), None)


def _time(text: str) -> datetime | None:
    with suppress(GradeError):
        return parse_time(text, "") if any(map(str.isdigit, text)) else None
    return None
