"""Makes or updates an assignment from a master notebook, and keeps what its author has added.

Nothing is written until the notebook has been read, and its tests have been tried.
"""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import yaml

from grader.authoring.importing import data_files, reading
from grader.authoring.importing.found import Found
from grader.authoring.importing.trial import Trial
from grader.authoring.release.scaffold import refuse_unless_a_name
from grader.authoring.stubs import generate, solution_markers
from grader.authoring.stubs.master import Master
from grader.checks import course, imported
from grader.checks.imported import FILE, FILES, Imported
from grader.errors import GradeError
from grader.files import digest, write
from grader.runner.launcher import Launcher
from grader.runner.protocol import Limits

_CHECKS = '''"""The checks for {name}. This file is yours: `grade import` never writes it again."""

from grader import Assignment

ex = Assignment(__file__, {title!r})
ex.imported(waive=[])
'''


@dataclass(frozen=True)
class Summary:
    """What an import made, for its author to read."""

    name: str
    tool: str
    public: Imported
    private: Imported
    notes: list[str]


def name_for(notebook: Path) -> str:
    """Name an assignment after its notebook, as hw_2 is after "HW 2.ipynb"."""
    name = re.sub(r"[^a-z0-9]+", "_", notebook.stem.lower()).strip("_")
    return (name if name[:1].isalpha() else f"hw{name}")[:41]


def import_notebook(notebook: Path, name: str, here: Path, launcher: Launcher) -> Summary:
    """Write the assignment called `name` into the course folder `here`, from a master notebook."""
    refuse_unless_a_name(name)
    folder, solutions = here / "assignments" / name, here / "solutions" / name
    private_folder = solutions / course.FOLDER
    master, found = reading.read(notebook)
    earlier = _earlier_import(notebook, found, folder, solutions)
    generate.try_out(master, found)
    files = data_files.collect(notebook, found, master.settings)
    is_the_copy = notebook.resolve().parent == solutions.resolve()
    kept_public = _kept(folder, earlier, everything=is_the_copy)
    kept_hidden = _kept(private_folder, earlier, everything=is_the_copy)
    files.public |= kept_public
    files.hidden |= kept_hidden
    files.unnamed = {
        one: rest for one, paths in files.unnamed.items() if (rest := paths - kept_public.keys())
    }
    trial = Trial(name, found, files, _limits(folder), launcher)
    files = trial.hide_unneeded_files()
    public, private = trial.settle(reading.fingerprint(notebook))
    if not (public.tasks or private.left_out):
        raise GradeError(f"{notebook} has no tests, so there is nothing to grade by machine.")

    for stored, new, kept, place in (
        (public, files.public, kept_public, folder),
        (private, files.hidden, kept_hidden, private_folder),
    ):
        stored.files = _replace_files(place, new, kept, _copied_before(place, earlier))
        _write(place / FILE, imported.dump(stored))
    if not is_the_copy:
        _write(solutions / f"{name}.ipynb", notebook.read_bytes())
        _copy_settings(notebook, master, solutions)
    if not (folder / "checks.py").exists():
        _write(folder / "checks.py", _CHECKS.format(name=name, title=_title(found) or name))
    missing = [] if is_the_copy else files.notes
    return Summary(name, found.tool, public, private, [*found.notes, *missing, *trial.errors])


def _earlier_import(notebook: Path, found: Found, folder: Path, solutions: Path) -> bool:
    """Say whether this updates an assignment. Raise GradeError if it would overwrite other work."""
    name, copy = folder.name, solutions / f"{folder.name}.ipynb"
    another = "Give this one another name, with --name."
    if not (folder / FILE).is_file():
        others = [path for path in solutions.glob("*") if path.resolve() != notebook.resolve()]
        if folder.exists() or (others and notebook.resolve() != copy.resolve()):
            raise GradeError(f"There is already an assignment {name}, not imported. {another}")
        return False
    before = imported.read(folder)
    old, new = {task.name for task in before.tasks}, {test.task for test in found.tests}
    if old and old.isdisjoint(new) and notebook.resolve() != copy.resolve():
        raise GradeError(f"The assignment {name} has none of this notebook's tasks. {another}")
    known = (before.master, reading.fingerprint(notebook))
    if copy.is_file() and reading.fingerprint(copy) not in known:
        raise GradeError(
            f"{copy} has been edited since it was imported, and this would overwrite it. "
            "Import that file instead, or delete it."
        )
    return True


def _copied_before(place: Path, is_update: bool) -> dict[str, str]:
    """Return a digest of each data file that the last import copied into this folder."""
    return imported.read(place).files if is_update and (place / FILE).is_file() else {}


def _kept(place: Path, is_update: bool, *, everything: bool) -> dict[str, bytes]:
    """Return the data files that stay as they are: those that the author has added or edited."""
    before = {} if everything else _copied_before(place, is_update)
    files = course.files_in(place / FILES)
    return {path: data for path, data in files.items() if before.get(path) != digest({"": data})}


def _replace_files(
    place: Path, new: Mapping[str, bytes], kept: Collection[str], before: Mapping[str, str]
) -> dict[str, str]:
    """Replace the data that the last import copied, and return a digest of each copied file."""
    for path in before.keys() - set(kept) - new.keys():
        (place / FILES / path).unlink(missing_ok=True)
    copied = {path: before[path] for path in kept if path in before}
    for path, content in new.items():
        if path not in kept:
            _write(place / FILES / path, content)
            copied[path] = digest({"": content})
    return dict(sorted(copied.items()))


def _copy_settings(notebook: Path, master: Master, solutions: Path) -> None:
    """Copy the settings that are needed to read the master again, where its copy now lies."""
    lines = []
    for words, usual in solution_markers.own_markers(notebook.resolve().parent).items():
        lines.append(solution_markers.as_a_setting(words, usual))
    if lines:
        _write(solutions / "nbgrader_config.py", "\n".join(lines) + "\n")
    if name := master.settings.get("config_file"):
        settings = {key: value for key, value in master.settings.items() if key != "config_file"}
        _write(solutions / Path(str(name)).name, yaml.safe_dump(settings))


def _limits(folder: Path) -> Limits:
    """Return the limits that the author has set in checks.py, if there is one yet."""
    if (folder / "checks.py").is_file():
        with suppress(GradeError):  # It is reported when the key is built.
            return course.load_afresh(folder).limits
    return Limits()


def _title(found: Found) -> str:
    """Return the notebook's first top-level heading."""
    for cell in found.cells:
        if cell.kind == "markdown" and not cell.is_answer:
            text = solution_markers.text_for_students(cell.text, cell.place)
            if heading := re.search(r"(?m)^# +(\S.*)", text):
                return re.sub(r"<[^>]*>|[*`]", "", heading[1]).strip()[:80]
    return ""


def _write(path: Path, content: bytes | str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write(path, content)
