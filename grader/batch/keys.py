"""Which key a batch uses. It is kept with the results, so that a regrade is the same test."""

from collections.abc import Callable
from pathlib import Path

from msgspec import UNSET
from msgspec.structs import replace

from grader import key
from grader.authoring.assignment import Assignment
from grader.batch.store import Store
from grader.errors import GradeError
from grader.files import digest, write
from grader.key import Key
from grader.keymaking.private import lost_by_reference, new_seed, private_key
from grader.lms.archive import Notice
from grader.runner.launcher import Launcher
from grader.solutions import Solutions, load_solutions, solutions_folder


def choose(
    assignment: Assignment,
    store: Store,
    given: Path | None,
    launcher: Callable[[], Launcher],
    notice: Notice,
) -> Key:
    here = Path.cwd()
    solutions = load_solutions(assignment, here) if solutions_folder(assignment, here) else None

    def build(seed: str) -> Key:
        return _keep(store, private_key(assignment, here, launcher(), seed), seed, solutions)

    if given:
        kept = _keep(store, _complete(key.read(assignment, given)), None, None)
    elif store.key_path.exists():
        seed = store.manifest.seed if solutions else None
        kept = key.read(assignment, store.key_path, current=not seed)
        if seed and solutions and _private_files(kept) != solutions.private_files:
            notice("The private checks have changed, so the private key was built again.")
            return build(seed)
        if key.dump(replace(kept, hidden={}, private=UNSET)) != key.dump(key.read(assignment)):
            if seed:
                notice("The public key has changed, so the private one was built again.")
                return build(seed)
            notice("The public key has changed since this batch's key was made.")
    else:
        return (
            build(store.manifest.seed or new_seed())
            if solutions
            else _complete(key.read(assignment))
        )

    # An unchanged batch starts no worker, so the reference is tried only when it is new.
    if not solutions or store.manifest.reference == _digest(solutions):
        return kept
    if not (check := lost_by_reference(assignment, solutions, kept, launcher())):
        return _keep(store, kept, store.manifest.seed, solutions)
    if store.manifest.seed:
        notice("The reference has changed, so the private key was built again.")
        return build(store.manifest.seed)
    notice(
        f"Marks may be wrong: the reference fails {check} on this batch's key. Make a new one with "
        f"`grade key {assignment.name} --private FILE`, and give it with --key."
    )
    return kept


def _complete(chosen: Key) -> Key:
    if chosen.withheld and not chosen.private:
        raise GradeError(
            f"{chosen.assignment} has private checks, which a public key lacks. Run this beside "
            "solutions/, or give a private key with --key."
        )
    return chosen


def _private_files(chosen: Key) -> dict[str, bytes]:
    return chosen.private.files if chosen.private else {}


def _digest(solutions: Solutions) -> str:
    return digest({"": solutions.reference.encode()})


def _keep(store: Store, chosen: Key, seed: str | None, agreeing: Solutions | None) -> Key:
    path, content = store.key_path, key.dump(chosen)
    earlier = path.read_bytes() if path.exists() else None
    if earlier != content:
        if earlier:
            name = f"earlier-{digest({'': earlier})[:8]}.private.key"
            write(path.with_name(name), earlier, private=True)
        store.manifest.seed, store.manifest.reference = seed, None
        store.save_manifest()
        write(path, content, private=True)
    if agreeing:
        store.manifest.reference = _digest(agreeing)
        store.save_manifest()
    return chosen
