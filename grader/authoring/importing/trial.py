"""Runs a master's tests on its own solutions, to find which of them can be carried over."""

import math
import posixpath
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import msgspec

from grader.authoring.importing.bindings import Bindings
from grader.authoring.importing.data_files import DataFiles
from grader.authoring.importing.found import Found, FoundTest
from grader.authoring.keys.notebook import Recording, record
from grader.authoring.stubs.notebook_cells import reference_of
from grader.checks import course, imported
from grader.checks.assignment import Assignment
from grader.checks.imported import Imported, LeftOut, StoredTask, StoredTest, id_of
from grader.files import write_new
from grader.runner.launcher import Launcher
from grader.runner.protocol import MEGABYTE, Limits
from grader.values.show import counted

_PATIENCE = 300  # seconds for one statement, until it is known how long the reference takes
_MARGIN = 5  # times as long as the reference's slowest statement
_MOST_FILES_TO_TRY = 10  # in one folder, since each costs two runs of the reference


class Trial:
    """Settles which tests of a master notebook pass on its solutions, as they will be run here."""

    def __init__(
        self, name: str, found: Found, files: DataFiles, limits: Limits, launcher: Launcher
    ) -> None:
        self._name = name
        self._found = found
        self._files = files
        self._limits = limits
        self._launcher = launcher
        self._slowest = 0.0
        self.errors: list[str] = []  # in the reference's own cells

    def hide_unneeded_files(self) -> DataFiles:
        """Keep from students each folder's unnamed files, unless the reference needs every one.

        A folder of data may hold answers too. Return the files as they are then divided.
        """
        with_all = self._failures(self._files) if self._files.unnamed else []
        own_files = f"assignments/{self._name}/files"
        undecided: set[str] = set()
        for folder, paths in self._files.unnamed.items():
            count = counted(len(paths), "file")
            without = self._files.hiding(paths)
            if self._failures(without) == with_all:
                self._files = without
                self._files.notes.append(
                    f"Your solution runs without {count} in {folder}, which "
                    f"students will not get. To give one out, put it in {own_files}."
                )
            elif not self._needs_each(paths, with_all):
                undecided |= paths
                place = posixpath.join(own_files, posixpath.commonpath(list(paths)))
                self._files.notes.append(
                    f"Your solution needs some of the {count} in {folder} that the notebook does "
                    "not name. The others may be answers, so students get none of them yet. Copy "
                    f"those that students may have into {place}, and import again."
                )
        # Only now, since the reference fails without these, and that would spoil the later trials.
        self._files = self._files.hiding(undecided)
        return self._files

    def _needs_each(self, paths: set[str], with_all: list[object]) -> bool:
        """Say whether hiding any one of these files changes what fails, compared with `with_all`.

        Return False if there are too many files to try.
        """
        if len(paths) > _MOST_FILES_TO_TRY:
            return False
        return all(self._failures(self._files.hiding([path])) != with_all for path in sorted(paths))

    def _failures(self, files: DataFiles) -> list[object]:
        """Run the reference on `files`, as in a batch and as at home, and list all that fails."""
        public, private = self._stored("")
        runs = [self._run(public, private, files, with_hidden=hidden) for hidden in (True, False)]
        return [(set(run.failures), run.errors) for run in runs]

    def settle(self, master: str) -> tuple[Imported, Imported]:
        """Return what to store for students, and what to keep private. `master` is a digest.

        Leaving out one of nbgrader's cells may break a later one, so the rest are run again.
        """
        for test in self._found.tests:
            if "shares_memory(" in test.source or "may_share_memory(" in test.source:
                test.problem = "It asks whether arrays share memory, and it is sent only copies."
        while True:
            public, private = self._stored(master)
            in_full = self._run(public, private, self._files, with_hidden=True)
            self.errors = in_full.errors
            if self._leave_out(in_full.failures):
                continue
            has_secrets = private.tasks or private.seed or self._files.hidden
            if not has_secrets:
                return self._stored(master)
            if not self._hide(self._run(public, private, self._files, with_hidden=False)):
                return self._stored(master)

    def _leave_out(self, failures: Mapping[str, str]) -> bool:
        """Note the problem with each test that failed, and say whether the rest must be rerun."""
        failed = [test for test in self._found.tests if id_of(test.task, test.number) in failures]
        for test in failed:
            test.problem = failures[id_of(test.task, test.number)]
        return any(test.form == "cell" for test in failed)

    def _hide(self, at_home: Recording) -> bool:
        """Hide each visible test that passes only with secrets. Say whether there was any."""
        count = 0
        for test in self._found.tests:
            if test.problem:  # It is left out, since it fails even with the secrets.
                continue
            shown = test.visible or test
            if not shown.is_hidden and id_of(shown.task, shown.number) in at_home.failures:
                self._found.notes.append(
                    f"{id_of(shown.task, shown.number)} (cell {test.cell}) passes only with the "
                    "hidden tests, files or seed, so it is run only when a class is graded."
                )
                test.is_hidden, test.visible = True, None
                count += 1
        return bool(count)

    def _run(
        self, public: Imported, private: Imported, files: DataFiles, *, with_hidden: bool
    ) -> Recording:
        with tempfile.TemporaryDirectory() as root:
            folder = Path(root, "assignments", self._name)
            write_new(folder, {imported.FILE: imported.dump(public)})
            write_new(Path(root), {imported.FILE: imported.dump(private)})
            limits = msgspec.structs.replace(self._limits, cell_seconds=_PATIENCE)
            assignment = Assignment(str(folder / "checks.py"), self._name, limits=limits)
            assignment.imported()
            if with_hidden:
                course.add_hidden_tests(assignment, Path(root))
                assignment.testers_files = files.hidden
            work = reference_of(assignment, self._found.cells)
            recording = record(assignment, work, files.public, self._launcher)
        self._slowest = max(self._slowest, recording.slowest)
        return recording

    def _stored(self, master: str) -> tuple[Imported, Imported]:
        found, files = self._found, self._files
        public = Imported(master=master, questions=found.questions, seed=found.seed)
        private = Imported(master=master, seed=found.secret_seed, model_answers=found.model_answers)
        bindings = Bindings(found)
        for name, group in groupby(found.tests, lambda test: test.task):
            tests = list(group)
            for test in tests:
                if test.problem:
                    left_out = LeftOut(
                        id_of(name, test.number), test.cell, test.points, test.problem
                    )
                    private.left_out.append(left_out)
            if tests := [test for test in tests if not test.problem]:
                self._store_task(name, tests, bindings, public, private)
        if self._slowest * _MARGIN > Limits().cell_seconds:
            public.cell_seconds = 60 * math.ceil(self._slowest * _MARGIN / 60)
        largest = max(map(len, [b"", *files.public.values(), *files.hidden.values()])) / MEGABYTE
        if largest > Limits().scratch_mb:
            public.scratch_mb = 2 * math.ceil(largest)
        return public, private

    def _store_task(
        self,
        name: str,
        tests: list[FoundTest],
        bindings: Bindings,
        public: Imported,
        private: Imported,
    ) -> None:
        visible: list[imported.StoredTest] = []
        hidden: list[imported.StoredTest] = []
        for test in tests:
            if test.visible:
                visible.append(_stored_test(replace(test.visible, after=test.after), bindings))
            (hidden if test.is_hidden else visible).append(_stored_test(test, bindings))
        is_whole = name in self._found.all_or_nothing
        public.tasks.append(StoredTask(name, visible, bindings.end_task(tests), is_whole))
        if hidden:
            private.tasks.append(StoredTask(name, hidden, all_or_nothing=is_whole))


def _stored_test(test: FoundTest, bindings: Bindings) -> StoredTest:
    return StoredTest(
        test.number,
        test.cell,
        test.points,
        bindings.code_of(test),
        test.success_message,
        test.failure_message,
        includes=test.visible.number if test.visible else 0,
    )
