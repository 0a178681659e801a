"""Takes the place of the terminal."""

import io
from types import SimpleNamespace
from typing import Any

from grader.worker.messages import MEGABYTE

_KEPT = 2000  # characters


class Flood(BaseException):
    """Not an Exception, so that a student's `except Exception` lets it by."""


class Output(io.TextIOBase):
    """Keeps the start of what one call prints, and stops a flood."""

    encoding = "utf-8"

    def __init__(self, limit_mb: float) -> None:
        self._limit_mb = limit_mb
        self._kept = ""
        self._size = 0

    def write(self, text: str) -> int:
        if self._size < _KEPT:
            self._kept += text[: _KEPT - self._size]
        self._size += len(text)
        if self._size > self._limit_mb * MEGABYTE:
            raise Flood(f"printed more than {self._limit_mb:g} MB. Remove or shorten its prints")
        return len(text)

    @property
    def buffer(self) -> Any:
        return SimpleNamespace(
            write=lambda data: self.write(bytes(data).decode(errors="replace")), flush=self.flush
        )

    def reconfigure(self, **_: Any) -> None:
        """Scripts for Windows consoles ask for UTF-8 in this way."""

    def take(self) -> str:
        if not self._size:
            return ""
        text = self._kept + ("\n… (cut short)" if self._size > _KEPT else "")
        self._kept, self._size = "", 0
        return text.encode(errors="replace").decode()
