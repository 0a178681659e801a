"""The results folder. Whatever stops a run, what is in it stays whole."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from grader.batch.policy import TEMPLATES, Adjustment
from grader.batch.record import Record
from grader.errors import GradeError
from grader.files import digest, replacing, write, write_new
from grader.lms.archive import Notice
from grader.report import html
from grader.result import SCHEMA

VERSION = 1
_ADJUSTMENTS = re.compile(r"(?<=<!--adjustments-->).*?(?=<!--/adjustments-->)", re.DOTALL)
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_records = msgspec.json.Decoder(Record)


class Manifest(msgspec.Struct):
    version: int
    assignment: str
    seed: str | None = None  # of the private key, if it was built here
    reference: str | None = None  # a digest of the last one that was seen to pass that key
    tables: dict[str, str] = {}  # a digest of each as it was written, by file name


class Store:
    def __init__(self, folder: Path, assignment: str, students: Sequence[str]) -> None:
        self.folder = folder
        self.key_path = folder / "private" / f"{assignment}.private.key"
        self._manifest_path = folder / "private" / "batch.json"
        self.manifest = Manifest(VERSION, assignment)
        spellings = Counter(student.casefold() for student in students)
        self.names = {s: _folder_name(s, spellings[s.casefold()] > 1) for s in students}

    @contextmanager
    def opened(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        ours = self._manifest_path.exists()
        for name in ("grades.csv", "index.html", "students", "feedback.zip"):
            if not ours and (self.folder / name).exists():
                raise GradeError(
                    f"{self.folder} has a {name} that no batch wrote. Choose another --out."
                )
        self.folder.mkdir(parents=True, exist_ok=True)
        self._manifest_path.parent.mkdir(mode=0o700, exist_ok=True)
        lock = FileLock(self._manifest_path.with_name("lock"))
        try:
            lock.acquire(timeout=0.3)  # The jobs of a run that was just killed may still hold it.
        except Timeout as error:
            raise GradeError(f"Another batch is running in {self.folder}.") from error
        try:
            self._read_manifest()
            write_new(self.folder, TEMPLATES)
            yield
        finally:
            lock.release()

    def _read_manifest(self) -> None:
        if not self._manifest_path.exists():
            return self.save_manifest()
        try:
            found = msgspec.json.decode(self._manifest_path.read_bytes(), type=Manifest)
        except msgspec.DecodeError as error:
            raise GradeError(f"{self._manifest_path} is damaged.") from error
        if found.version != VERSION:
            raise GradeError(f"{self.folder} has format {found.version}; upgrade grade to read it.")
        if found.assignment != self.manifest.assignment:
            raise GradeError(
                f"{self.folder} holds results for {found.assignment}. Choose another --out."
            )
        self.manifest = found
        return None

    def save_manifest(self) -> None:
        write(self._manifest_path, msgspec.json.encode(self.manifest), private=True)

    def write_table(self, name: str, content: bytes, notice: Notice) -> Path:
        """People edit marks where they see them, so a table that was edited is set aside."""
        path = self.folder / name
        found = path.read_bytes() if path.is_file() else content
        if found != content and (state := digest({"": found})) != self.manifest.tables.get(name):
            copy = path.with_name(f"edited-{state[:8]}-{name}")
            write(copy, found)
            notice(
                f"{name} had been edited, and that version is now {copy.name}. To change a mark "
                "for good, use overrides.csv."
            )
        write(path, content)
        self.manifest.tables[name] = digest({"": content})
        self.save_manifest()
        return path

    def report_path(self, student: str) -> Path:
        return self.folder / "students" / self.names[student] / "report.html"

    def load(self, student: str) -> Record | None:
        report = self.report_path(student)
        try:
            record = _records.decode(report.with_name("result.json").read_bytes())
        except (FileNotFoundError, msgspec.DecodeError):
            return None
        return record if record.schema == SCHEMA and report.exists() else None

    def save(
        self, student: str, result: dict[str, Any], page: str, made: list[Adjustment]
    ) -> Record:
        final = made[-1].score if made else result["score"]
        data = msgspec.json.encode(
            result | {"student": student, "adjustments": made, "final_score": final}
        )
        section = html.render("adjustments.html", raw=result["score"], made=made) if made else ""
        page = _ADJUSTMENTS.sub(lambda _: section, page, count=1)
        report = self.report_path(student)
        report.parent.mkdir(parents=True, exist_ok=True)
        # Both are written before either is moved into place, and result.json is moved last.
        with replacing(report.with_name("result.json")) as file:
            file.write(data)
            file.flush()
            write(report, page)
        return _records.decode(data)

    def readjust(self, student: str, made: list[Adjustment]) -> Record:
        report = self.report_path(student)
        result = msgspec.json.decode(report.with_name("result.json").read_bytes())
        return self.save(student, result, report.read_text("utf-8"), made)

    def strangers(self) -> list[str]:
        """Folders left by students of an earlier run who are not in this one."""
        present = {path.name for path in (self.folder / "students").iterdir() if path.is_dir()}
        return sorted(present - set(self.names.values()))


def _folder_name(student: str, clashes: bool) -> str:
    safe = re.sub(r"[^\w .,@'()+-]", "_", student).strip(" .-")[:50]
    if safe == student and not clashes and not _RESERVED.fullmatch(safe):
        return safe
    return f"{safe.replace('.', '_')}_{hashlib.sha256(student.encode()).hexdigest()[:8]}"
