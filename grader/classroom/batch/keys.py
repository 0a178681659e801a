"""Chooses the key for a batch, and keeps it with the results so that a regrade uses it too."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from grader.authoring.keys import outdated
from grader.authoring.keys.maker import KeyMaker
from grader.authoring.keys.private import lost_by_reference, new_seed, private_key
from grader.authoring.keys.recipe import recipe_of
from grader.authoring.solutions import load_solutions, solutions_folder
from grader.checks import course, key
from grader.checks.assignment import Assignment
from grader.checks.key import Key
from grader.classroom.batch.store import ResultsFolder
from grader.classroom.doubt import Doubt, Notice, Notify
from grader.errors import GradeError
from grader.files import digest, write
from grader.runner.launcher import Launcher
from grader.values import codec


class KeyChooser:
    """Chooses the key with which to grade a class, and notices if that key is out of date.

    A key goes out of date when the checks or the reference change. If such a key cannot be rebuilt,
    `choose` stores a doubt about it in `self.doubt`. `launcher` is a function that returns a
    `Launcher`, and is called only if the reference has to be run.
    """

    def __init__(
        self,
        assignment: Assignment,
        store: ResultsFolder,
        launcher: Callable[[], Launcher],
        notify: Notify,
    ) -> None:
        self._assignment = assignment
        self._store = store
        self._launcher = launcher
        self._notify = notify
        self._here = here = Path.cwd()
        has_solutions = solutions_folder(assignment, here)
        self.solutions = load_solutions(assignment, here) if has_solutions else None
        self._reference: str | None = None  # a digest, as `_checks` is
        if self.solutions:
            modules = {path: text.encode() for path, text in self.solutions.reference.items()}
            modules[""] = modules.pop(assignment.stub.name, b"")  # as results folders have it
            self._reference = digest(modules)
        self._checks = digest(course.files_of(assignment))
        self.doubt: Doubt | None = None  # about a stale key that cannot be built again here

    def choose(self, given: Path | None, *, is_public_wanted: bool) -> Key:
        """Return the key to grade with.

        This is the key in the file `given`, or the public key if `is_public_wanted`. With neither,
        it is the private key saved in the results folder, which is built first if necessary.
        """
        assignment, store = self._assignment, self._store
        chosen = None
        if given or is_public_wanted:
            chosen = key.read(assignment, given)
            _require_private_checks(chosen)
        if chosen and not chosen.is_private:  # A public key is never kept for a later run.
            self.doubt = self._doubt_about(chosen, f"Run `grade key {assignment.name}`.")
            return chosen
        if chosen:
            self._keep(chosen, None)
        elif self.solutions:
            return self._own_key()
        else:
            chosen = key.read(assignment, store.key_path)
        step = "Run the batch beside solutions/ and without --key, so that it builds a new key."
        if not self.solutions:
            step = (
                f"Run the batch beside solutions/, or give --key a new one from `grade key "
                f"{assignment.name} --private FILE`."
            )
        self.doubt = self._doubt_about(chosen, step)
        if self.doubt is None:
            self._note_that_key_fits()
        return chosen

    def _own_key(self) -> Key:
        """Return the private key saved in the results folder, building it if missing or stale."""
        store = self._store
        seed = store.manifest.seed
        if not _has_a_private_key(store):
            return self._build(seed or new_seed())
        kept = key.read(self._assignment, store.key_path, current=False)
        if reason := self._why_build_again(kept):
            built = self._build(seed or new_seed())
            self._notify(Notice("key_rebuilt", f"{reason}, so the private key was built again."))
            return built
        self._note_that_key_fits()
        return kept

    def _why_build_again(self, kept: Key) -> str:
        """Return the reason why the saved key `kept` is out of date, or "" if it is not."""
        assert self.solutions
        if self._has_other_private_checks(kept):
            return "The private checks have changed"
        if not key.has_same_public_half(kept, key.read(self._assignment)):
            return "The public key has changed"
        if self._is_known_to_fit(kept):  # An unchanged batch starts no worker.
            return ""
        if lost_by_reference(self._assignment, self.solutions, kept, self._launcher()):
            is_same = self._store.manifest.reference == self._reference
            return "The checks have changed" if is_same else "The reference has changed"
        return "The checks have changed" if any(self._changes(kept)) else ""

    def _build(self, seed: str) -> Key:
        """Build a private key from the solutions, save it in the results folder, and return it."""
        if change := next(self._changes(key.read(self._assignment)), None):
            raise GradeError(
                f"The public key is stale: {change}. Run `grade key {self._assignment.name}`, and "
                "then this again."
            )
        built = private_key(self._assignment, self._here, self._launcher(), seed)
        self._keep(built, seed)
        self._note_that_key_fits()
        return built

    def _doubt_about(self, chosen: Key, step: str) -> Doubt | None:
        """Return a doubt if the checks or the reference have changed since the key was built.

        `step` is a sentence that tells the instructor what to do about it.
        """
        assignment, solutions = self._assignment, self.solutions
        changes = list(self._signs_in_other_files(chosen))
        if not self._is_known_to_fit(chosen):
            lost = None
            if solutions:
                lost = lost_by_reference(assignment, solutions, chosen, self._launcher())
            if lost:
                return Doubt("key", f"The key is stale: the reference fails {lost} on it.", step)
            changes = [*self._changes(chosen), *changes]
        if not changes:
            return None
        # Accepting this must not cover the next edit too.
        state = digest({self._checks: (self._reference or "").encode()})[:6]
        return Doubt("key", f"The key is stale: {changes[0]}.", step, accept=f"older key {state}")

    def _signs_in_other_files(self, chosen: Key) -> Iterator[str]:
        """Yield a message for each sign that the key `chosen` is out of date.

        If the author's solutions are available, look for a change in the private checks. Otherwise
        look for public cases or answers that differ from those in the public key.
        """
        if self.solutions:
            if self._has_other_private_checks(chosen):
                yield "the private checks have changed"
            return
        # With no reference to run, the public key is the only witness to a change in it.
        for check_id, now in key.read(self._assignment).public.items():
            then = chosen.public[check_id]
            cases_now = codec.encode([now.inputs, now.expected])
            if cases_now != codec.encode([then.inputs, then.expected]):
                yield f"the public key has other cases or answers for {check_id}"

    def _has_other_private_checks(self, chosen: Key) -> bool:
        assert self.solutions
        return (chosen.private.files if chosen.private else {}) != self.solutions.private_files

    def _changes(self, chosen: Key) -> Iterator[str]:
        """Yield a message for each way in which the key `chosen` is out of date.

        It is out of date if building it again now would give different cases or answers.
        """
        assignment = self._assignment
        # A check that cannot run at all is reported by the grading, with its line.
        with suppress(Exception):
            recipes = {check.id: recipe_of(check, chosen.version) for check in assignment.checks}
            yield from outdated.other_cases(chosen.recipe, recipes)
        if self.solutions:
            maker = KeyMaker(assignment, self.solutions, self._launcher(), chosen.version)
            for suite in filter(None, (chosen.public, chosen.hidden)):
                with suppress(GradeError):
                    yield from outdated.other_answers(suite, assignment, maker)

    def _is_known_to_fit(self, chosen: Key) -> bool:
        """Say whether the saved private key was verified against the assignment as it is now.

        It was if neither the checks nor the reference has changed since then.
        """
        manifest = self._store.manifest
        is_same = manifest.checks == self._checks and self._reference in (None, manifest.reference)
        return is_same and chosen.is_private  # The public key is never the one that is kept.

    def _note_that_key_fits(self) -> None:
        """Record that the saved key is valid for the present checks and reference.

        A later run can then skip verifying it.
        """
        manifest = self._store.manifest
        manifest.checks, manifest.reference = self._checks, self._reference
        self._store.save_manifest()

    def _keep(self, chosen: Key, seed: str | None) -> None:
        """Save a key in the results folder, keeping a backup of any different key that was there.

        `seed` is the random seed that the key was built with, or None if it was built elsewhere.
        """
        store, content = self._store, key.dump(chosen)
        earlier = store.key_path.read_bytes() if store.key_path.exists() else None
        if earlier != content:
            if earlier:
                name = f"earlier-{digest({'': earlier})[:8]}.private.key"
                write(store.key_path.with_name(name), earlier, private=True)
            store.manifest.seed, store.manifest.reference, store.manifest.checks = seed, None, None
            store.save_manifest()
            write(store.key_path, content, private=True)


def require_a_private_key(assignment: Assignment, store: ResultsFolder) -> None:
    """Raise GradeError if a batch has no private key, and no solutions to build one from."""
    if not (_has_a_private_key(store) or solutions_folder(assignment, Path.cwd())):
        raise GradeError(
            f"There is no private key, and no solutions/{assignment.name} here to build one from. "
            "Run this in the course's folder, or give one with --key. To use the public key, which "
            "students can copy answers out of, give --public-key."
        )


def _has_a_private_key(store: ResultsFolder) -> bool:
    """Say whether the results folder holds a key that is private and undamaged."""
    return store.key_path.is_file() and key.is_private(store.key_path.read_bytes())


def _require_private_checks(chosen: Key) -> None:
    """Raise GradeError if the assignment has private checks that this key lacks."""
    has_variables = chosen.notebook and chosen.notebook.suite and not chosen.hidden_notebook
    if has_variables or (chosen.withheld and not chosen.private):
        raise GradeError(
            f"{chosen.assignment} has private checks, which a public key lacks. Run this beside "
            "solutions/, or give a private key with --key."
        )
