"""Finds a data file whose path is right only on the student's machine, as on Colab's Drive.

`/content/drive/MyDrive/hw1/data/train.csv` is taken to mean `data/train.csv`, if the working folder
has that, and otherwise the one file there that is called `train.csv`.
"""

import builtins
import io
import os
import pathlib
import re
from collections.abc import Callable
from functools import wraps
from typing import Any

from grader.runner.worker import guards

_COLAB = re.compile(r"(/content|(\./)?g?drive/My ?Drive)(/|$)")
_WINDOWS = re.compile(r"[A-Za-z]:/")
_MOST_FOLDERS = 500
_stat, _walk = os.stat, os.scandir


def redirect(folder: str) -> None:
    """Make the functions that take a path look in `folder` for one that leads out of it."""
    known = _contents(folder)

    def finding(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def found(*arguments: Any, **keywords: Any) -> Any:
            if arguments and isinstance(arguments[0], str | os.PathLike):
                arguments = (_meant(arguments[0], folder, known), *arguments[1:])
            return function(*arguments, **keywords)

        return found

    builtins.open = io.open = finding(io.open)
    for name in ("open", "stat", "lstat", "listdir", "scandir", "chdir", "mkdir", "access"):
        setattr(os, name, finding(getattr(os, name)))
    if accessor := getattr(pathlib, "_NormalAccessor", None):  # Python 3.10 keeps its own copies.
        accessor.open, accessor.stat = staticmethod(io.open), staticmethod(os.stat)


def _meant(given: Any, folder: str, known: list[str]) -> Any:
    """Return the path in `folder` that the student means, or else the one that they gave."""
    text = os.fspath(given)
    if not isinstance(text, str):
        return given
    path = text.replace("\\", "/")
    is_colabs = bool(_COLAB.match(path))
    if not (path.startswith(("/", "../", "~")) or _WINDOWS.match(path) or is_colabs):
        return given
    if guards.is_inside(os.path.abspath(text), [folder, "/proc", "/dev", *guards.libraries()]):
        is_own = not (is_colabs or _WINDOWS.match(path) or path.startswith("~"))
        if is_own or _exists(text):
            return given
    parts = [part for part in path.split("/") if part not in ("", ".", "..")]
    for start in range(len(parts)):
        if _exists(inside := os.path.join(folder, *parts[start:])):
            return inside
    namesakes = [one for one in known if parts and one.rpartition("/")[2] == parts[-1]]
    if len(namesakes) == 1:
        return os.path.join(folder, namesakes[0])
    if not is_colabs:
        return given
    # It is a folder of the student's Drive, or a file that is about to be written there.
    return os.path.join(folder, parts[-1]) if "." in parts[-1] else folder


def _exists(path: str) -> bool:
    try:
        _stat(path)
    except (OSError, ValueError):
        return False
    return True


def _contents(folder: str) -> list[str]:
    """List the files in a folder and below it, by their paths from there."""
    files, folders = [], [""]
    for inner in folders:
        with _walk(os.path.join(folder, inner)) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    files.append(inner + entry.name)
                elif len(folders) < _MOST_FOLDERS and not entry.name.startswith("."):
                    folders.append(f"{inner}{entry.name}/")
    return files
