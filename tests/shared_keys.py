"""Builds each private key once in a run of the tests, and not once for every batch.

This applies only in a forked command (see `tests.warm`), and only to `grade batch`. All such
batches get one secret seed, which is drawn afresh for each run. A key is used again only if every
file that it was built from is unchanged. A test about the building itself is marked `cold`.
"""

import secrets
from pathlib import Path

from filelock import FileLock

from grader.authoring.keys.private import private_key
from grader.authoring.solutions import load_solutions
from grader.checks import course, key
from grader.classroom.batch import keys
from grader.files import digest


def built_once(path, build):
    """Return the bytes kept at `path`. The first process to ask for them calls `build`."""
    with FileLock(f"{path}.lock"):
        if not path.exists():
            path.write_bytes(build())
        return path.read_bytes()


def share_through(folder):
    """Have the batches of this process keep their keys in `folder`, and look there first."""
    shared_seed = built_once(Path(folder, "seed"), lambda: secrets.token_hex(16).encode()).decode()

    def shared_key(assignment, here, launcher, seed):
        def build():
            return key.dump(private_key(assignment, here, launcher, seed))

        solutions = load_solutions(assignment, here)
        sources = assignment.name, seed, solutions.reference, solutions.alternatives
        files = {"": repr((sources, solutions.private_files)).encode()}
        path = Path(folder, digest(files | course.files_of(assignment)))
        return key.parse(built_once(path, build), path, assignment)

    # Reading the two names first makes it an error if either is ever moved.
    assert keys.new_seed and keys.private_key
    keys.new_seed, keys.private_key = lambda: shared_seed, shared_key
