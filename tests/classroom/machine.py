"""Helpers for tests of what the grading machine does to a mark."""

import subprocess

import pytest

from grader.classroom.batch import marks


def doubts(out):
    """By student, the name under which each open doubt can be accepted."""
    students = marks.read(out).students.values()
    return {one.id: [doubt.accept for doubt in one.doubts] for one in students if one.doubts}


def held(out):
    return set(doubts(out))


def small_disk(folder, size):
    """The start of a command whose temporary files go on a disk that it alone can see."""
    folder.mkdir()
    script = f'mount -t tmpfs -o size={size} tmpfs "$0" && TMPDIR="$0" exec "$@"'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, str(folder)]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        pytest.skip("needs user namespaces")
    return command
