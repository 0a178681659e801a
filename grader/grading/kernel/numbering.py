"""Renumbers the cells in a result, from their positions to the numbers that Jupyter shows."""

import re
from typing import Any

import msgspec

from grader.decoding import decode_code
from grader.result import Place, Result
from grader.submission.text import notebook_in


def as_on_screen(result: Result, file: str, notebook: bytes) -> Result:
    """Return the result with each cell of the notebook `file` numbered as in `In [7]`.

    A cell that has never been run has no such number, so only its line is given.
    """
    numbers: dict[int | None, int] = {}
    for position, cell in enumerate(notebook_in(file, decode_code(file, notebook))["cells"], 1):
        if isinstance(count := cell.get("execution_count"), int):
            numbers[position] = count
    mention = re.compile(rf"{re.escape(file)}, cell (\d+)")

    def reworded(found: re.Match[str]) -> str:
        number = numbers.get(int(found[1]))
        return file if number is None else f"{file}, cell {number}"

    def renumbered(value: Any) -> Any:
        if isinstance(value, Place):
            is_here = value.file == file or value.file.startswith(f"{file}: ")  # by `%%writefile`
            return (
                msgspec.structs.replace(value, cell=numbers.get(value.cell)) if is_here else value
            )
        if isinstance(value, str):
            return mention.sub(reworded, value)
        if isinstance(value, tuple):
            return tuple(map(renumbered, value))
        if isinstance(value, dict):
            return {name: renumbered(inner) for name, inner in value.items()}
        if type(value).__module__ == Result.__module__:
            return type(value)(**renumbered(msgspec.structs.asdict(value)))
        return value

    changed: Result = renumbered(result)
    return changed
