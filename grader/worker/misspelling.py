"""Finds the name that a misspelt one was meant to be."""

import builtins
import difflib
import traceback

import numpy as np


def nearest(error: BaseException, name: str) -> str | None:
    if isinstance(error, AttributeError):
        owner = getattr(error, "obj", None)
        return None if owner is None else _most_like(name, list(object.__dir__(owner)))
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if not (isinstance(error, NameError) and frames):
        return None
    own = {**frames[-1].f_globals, **frames[-1].f_locals}
    if name in getattr(own.get("self"), "__dict__", ()):
        return f"self.{name}"
    if near := _most_like(name, list(own)):
        return near
    library = next((alias for alias, value in own.items() if value is np), None)
    if library and len(name) > 2 and name in vars(np):
        return f"{library}.{name}"
    return _most_like(name, list(vars(builtins)))


def _most_like(name: str, known: list[str]) -> str | None:
    by_lower = {one.lower(): one for one in sorted(known) if one != name and one[:2] != "__"}
    matches = difflib.get_close_matches(name.lower(), by_lower, n=1, cutoff=0.75)
    return by_lower[matches[0]] if matches else None
