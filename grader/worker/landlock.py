"""The files that a confined worker can reach."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from py_landlock import AccessFs, abi, landlock_sys, prctl

from grader.files import PACKAGE
from grader.worker import renaming
from grader.worker.readable import OWN_PROCESS, libraries

_FILE = AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE
_FOLDER = AccessFs.READ_DIR | AccessFs.MAKE_DIR | AccessFs.MAKE_REG | AccessFs.REFER
_WRITE = _FILE | _FOLDER | AccessFs.REMOVE_DIR | AccessFs.REMOVE_FILE
Access = tuple[str, AccessFs]


class Landlock:
    """Access needs both of two layers: a large one built once, and one for each worker."""

    def __init__(self, version: int, secrets: Iterable[str], scratch_root: str) -> None:
        version = abi.ABIVersion(version)
        self._handled = abi.get_supported_fs(version)
        self._attributes = landlock_sys.RulesetAttr(
            self._handled, abi.get_supported_net(version), abi.get_supported_scope(version)
        )
        roots = [Path(root) for root in libraries()]
        self._for_every_worker = list(self._rules([(os.devnull, _FILE), *map(_reading, roots)]))
        access = [(os.devnull, _FILE), (scratch_root, _WRITE), ("/proc", AccessFs.READ_FILE)]
        access += [(str(root), AccessFs.READ_DIR) for root in roots if root.is_dir()]
        hidden = [Path(path).resolve() for path in (*secrets, str(PACKAGE))]
        access += [_reading(part) for root in roots for part in _carve(root, hidden)]
        self._without_secrets = landlock_sys.create_ruleset(self._attributes)
        for rule in self._rules(access):
            landlock_sys.add_rule(self._without_secrets, rule)
            os.close(rule.parent_fd)

    def enter(self, scratch: str) -> list[int]:
        """Gives descriptors to keep open: a rule on a file in /proc lasts only while it is."""
        own = list(self._rules([(path, AccessFs.READ_FILE) for path in OWN_PROCESS]))
        ruleset = landlock_sys.create_ruleset(self._attributes)
        for rule in (*self._for_every_worker, *own, *self._rules([(scratch, _WRITE)])):
            landlock_sys.add_rule(ruleset, rule)
        prctl.set_no_new_privs()
        landlock_sys.restrict_self(self._without_secrets, None)
        landlock_sys.restrict_self(ruleset, None)
        if not self._handled & AccessFs.REFER:
            renaming.copy_where_refused()
        return [rule.parent_fd for rule in own]

    def _rules(self, access: Iterable[Access]) -> Iterator[Any]:
        for path, allowed in access:
            with suppress(PermissionError, FileNotFoundError):  # Then it is out of reach anyway.
                descriptor = os.open(path, os.O_PATH)
                yield landlock_sys.PathBeneathAttr(allowed & self._handled, descriptor)


def _reading(path: Path) -> Access:
    return str(path), AccessFs.READ_FILE | AccessFs(AccessFs.READ_DIR * path.is_dir())


def _carve(root: Path, secrets: list[Path]) -> Iterator[Path]:
    """Landlock can only allow. To leave a secret out, allow everything around it."""
    if not any(secret.is_relative_to(root) for secret in secrets):
        yield root
    elif root not in secrets:
        for child in root.iterdir():
            if not child.is_symlink():
                yield from _carve(child, secrets)
