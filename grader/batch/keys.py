"""Which key a batch uses. It is kept with the results, so that a regrade is the same test."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import UNSET
from msgspec.structs import replace

from grader import course, key
from grader.authoring.assignment import Assignment
from grader.batch.store import Store
from grader.errors import GradeError
from grader.files import digest, write
from grader.key import Key
from grader.keymaking import outdated
from grader.keymaking.maker import KeyMaker
from grader.keymaking.private import lost_by_reference, new_seed, private_key
from grader.keymaking.recipe import recipe_of
from grader.lms.archive import Notice
from grader.runner.launcher import Launcher
from grader.solutions import load_solutions, solutions_folder


class KeyChooser:
    def __init__(
        self, assignment: Assignment, store: Store, launcher: Callable[[], Launcher], notice: Notice
    ) -> None:
        self._assignment = assignment
        self._store = store
        self._launcher = launcher
        self._notice = notice
        self._here = here = Path.cwd()
        has_solutions = solutions_folder(assignment, here)
        self._solutions = load_solutions(assignment, here) if has_solutions else None
        self._reference = self._solutions and digest({"": self._solutions.reference.encode()})
        self._checks = digest(course.files_of(assignment))
        self.warning = ""  # about a key that is out of date, and cannot be built again here

    def choose(self, given: Path | None) -> Key:
        assignment, store = self._assignment, self._store
        if given:
            return self._questioned(self._keep(_complete(key.read(assignment, given)), None))
        if not store.key_path.exists():
            if self._solutions:
                return self._build(store.manifest.seed or new_seed())
            return self._questioned(_complete(key.read(assignment)))
        seed = store.manifest.seed if self._solutions else None
        kept = key.read(assignment, store.key_path, current=not seed)
        is_same = key.dump(replace(kept, hidden={}, private=UNSET)) == key.dump(
            key.read(assignment)
        )
        if not seed:
            if not is_same:
                self._notice("The public key has changed since this batch's key was made.")
            return self._questioned(kept)
        if reason := self._why_build_again(kept, is_same):
            built = self._build(seed)
            self._notice(f"{reason}, so the private key was built again.")
            return built
        self._vouch()
        return kept

    def _why_build_again(self, kept: Key, has_same_public_half: bool) -> str:
        assert self._solutions
        if (kept.private.files if kept.private else {}) != self._solutions.private_files:
            return "The private checks have changed"
        if not has_same_public_half:
            return "The public key has changed"
        if self._is_vouched_for():  # An unchanged batch starts no worker.
            return ""
        if lost_by_reference(self._assignment, self._solutions, kept, self._launcher()):
            is_same = self._store.manifest.reference == self._reference
            return "The checks have changed" if is_same else "The reference has changed"
        return "The checks have changed" if any(self._changes(kept)) else ""

    def _build(self, seed: str) -> Key:
        if change := next(self._changes(key.read(self._assignment)), None):
            raise GradeError(
                f"The public key is stale: {change}. Run `grade key {self._assignment.name}`, and "
                "then this again."
            )
        built = private_key(self._assignment, self._here, self._launcher(), seed)
        self._keep(built, seed)
        self._vouch()
        return built

    def _questioned(self, chosen: Key) -> Key:
        if self._is_vouched_for():
            return chosen
        name, solutions = self._assignment.name, self._solutions
        advice = f"Make a new one with `grade key {name} --private FILE`, and give it with --key."
        lost = solutions and lost_by_reference(
            self._assignment, solutions, chosen, self._launcher()
        )
        if lost:
            self._notice(
                f"Marks may be wrong: the reference fails {lost} on this batch's key. {advice}"
            )
        elif change := next(self._changes(chosen), None):
            self.warning = f"The key is older than the checks, and is stale: {change}. {advice}"
        else:
            self._vouch()
        return chosen

    def _changes(self, chosen: Key) -> Iterator[str]:
        assignment = self._assignment
        # A check that cannot run at all is reported by the grading, with its line.
        with suppress(Exception):
            recipes = {check.id: recipe_of(check, chosen.version) for check in assignment.checks}
            yield from outdated.other_cases(chosen.recipe, recipes)
        if self._solutions:
            maker = KeyMaker(assignment, self._solutions, self._launcher(), chosen.version)
            for suite in filter(None, (chosen.public, chosen.hidden)):
                with suppress(GradeError):
                    yield from outdated.other_answers(suite, assignment, maker)

    def _is_vouched_for(self) -> bool:
        manifest = self._store.manifest
        return manifest.checks == self._checks and self._reference in (None, manifest.reference)

    def _vouch(self) -> None:
        manifest = self._store.manifest
        manifest.checks, manifest.reference = self._checks, self._reference or None
        self._store.save_manifest()

    def _keep(self, chosen: Key, seed: str | None) -> Key:
        store, content = self._store, key.dump(chosen)
        earlier = store.key_path.read_bytes() if store.key_path.exists() else None
        if earlier != content:
            if earlier:
                name = f"earlier-{digest({'': earlier})[:8]}.private.key"
                write(store.key_path.with_name(name), earlier, private=True)
            store.manifest.seed, store.manifest.reference, store.manifest.checks = seed, None, None
            store.save_manifest()
            write(store.key_path, content, private=True)
        return chosen


def _complete(chosen: Key) -> Key:
    if chosen.withheld and not chosen.private:
        raise GradeError(
            f"{chosen.assignment} has private checks, which a public key lacks. Run this beside "
            "solutions/, or give a private key with --key."
        )
    return chosen
