"""Moves files between folders on Landlock ABI 1 (Linux 5.13 to 5.18), which refuses to."""

import errno
import os
import pathlib
import shutil
from typing import Any

_rename = os.rename


def copy_where_refused() -> None:
    """Make `os.rename` and `os.replace` copy and delete, where the kernel will not move."""
    vars(os).update(rename=_move, replace=_move)
    if accessor := getattr(pathlib, "_NormalAccessor", None):  # Python 3.10 keeps its own copies.
        accessor.rename = accessor.replace = staticmethod(_move)


def _move(src: Any, dst: Any, **folders: Any) -> None:
    """The parameters have the names of `os.rename`'s."""
    try:
        _rename(src, dst, **folders)
    except OSError as error:
        if error.errno != errno.EXDEV or folders:
            raise
        _copy_and_delete(os.fsdecode(src), os.fsdecode(dst))


def _copy_and_delete(source: str, target: str) -> None:
    if not os.path.isdir(source):
        shutil.copyfile(source, target)
        os.remove(source)
        return
    if os.path.isdir(target):
        os.rmdir(target)  # As with a rename, only an empty folder gives way.
    names = os.listdir(source)
    os.mkdir(target)
    for name in names:
        _copy_and_delete(os.path.join(source, name), os.path.join(target, name))
    os.rmdir(source)
