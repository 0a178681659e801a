"""Which key a batch uses. It is kept with the results, so that a regrade is the same test."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from grader import key
from grader.authoring.assignment import Assignment
from grader.batch.store import Store
from grader.files import digest, write
from grader.judge.keymaking import new_seed, private_key
from grader.key import Key
from grader.lms.archive import Notice
from grader.solutions import solutions_folder
from grader.worker.launcher import Launcher


def choose(
    assignment: Assignment,
    store: Store,
    given: Path | None,
    launcher: Callable[[], Launcher],
    notice: Notice,
) -> Key:
    if given:
        return _keep(store, key.read(assignment, given), None)
    public, seed = key.read(assignment), store.manifest.seed
    can_build = solutions_folder(assignment, Path.cwd()) is not None
    if store.key_path.exists():
        can_rebuild = bool(seed and can_build)
        kept = key.read(assignment, store.key_path, current=not can_rebuild)
        if key.dump(replace(kept, hidden={})) == key.dump(public):
            return kept
        if not can_rebuild:
            notice("The public key has changed since this batch's key was made.")
            return kept
        notice("The public key has changed, so the private one was built again.")
    if not can_build:
        return public
    seed = seed or new_seed()
    return _keep(store, private_key(assignment, Path.cwd(), launcher(), seed), seed)


def _keep(store: Store, chosen: Key, seed: str | None) -> Key:
    path, content = store.key_path, key.dump(chosen)
    if path.exists() and (earlier := path.read_bytes()) != content:
        write(
            path.with_name(f"earlier-{digest({'': earlier})[:8]}.private.key"),
            earlier,
            private=True,
        )
    store.manifest.seed = seed
    store.save_manifest()
    write(path, content, private=True)
    return chosen
