"""Lets the commands of one run share private keys and compiled templates, which are slow to make.

This applies only in a forked command (see `tests.warm`), so never in a test marked `cold`.
"""

import os
import secrets
from pathlib import Path

import jinja2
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


def share_keys(folder):
    """Have `grade batch` use a key that another test has built from the same files and seed.

    Each test is dealt the same series of seeds, which is drawn afresh for each run. So two batches
    in one test still get different keys, and a key whose seed was already known is really built.
    """
    dealt = set()

    def next_seed():
        test = os.environ["PYTEST_CURRENT_TEST"].rpartition(" ")[0]
        with open(Path(folder, digest({test: b"seeds dealt"})), "ab") as tally:
            tally.write(b".")
            path = Path(folder, f"seed-{tally.tell()}")
        seed = built_once(path, lambda: secrets.token_hex(16).encode()).decode()
        dealt.add(seed)
        return seed

    def shared_key(assignment, here, launcher, seed):
        if seed not in dealt:
            return private_key(assignment, here, launcher, seed)
        solutions = load_solutions(assignment, here)
        sources = assignment.name, seed, solutions.reference, solutions.alternatives
        files = {"": repr((sources, solutions.private_files)).encode()}
        path = Path(folder, digest(files | course.files_of(assignment)))
        stored = built_once(path, lambda: key.dump(private_key(assignment, here, launcher, seed)))
        return key.parse(stored, path, assignment)

    assert keys.new_seed and keys.private_key  # If either has moved, this would do nothing.
    keys.new_seed, keys.private_key = next_seed, shared_key


def share_templates(folder):
    """Give every Jinja environment a bytecode cache in `folder`."""
    uncached = jinja2.Environment.__init__

    def cached(self, *arguments, **options):
        uncached(self, *arguments, **options)
        # Flask's environment has other settings than the reports', so it has its own files.
        pattern = f"{type(self).__module__}-%s"
        self.bytecode_cache = jinja2.FileSystemBytecodeCache(folder, pattern)

    jinja2.Environment.__init__ = cached
