"""Lists and reads the files in which a submission's answers and their pictures may lie."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from urllib.parse import unquote

from grader.decoding import decode_text
from grader.errors import GradeError
from grader.files import digest
from grader.grading.answers.documents import PICTURE_TYPES, Picture
from grader.submission.files import (
    MAX_DATA_FILE_MB,
    TOO_LARGE,
    Submission,
    is_clutter,
    is_code,
    is_code_saved_as_text,
)

MOST_PICTURES = 30  # in one answer
_DOCUMENTS = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".pages", ".tex", ".heic")
# A student's copies of these may be older than the course's, or may have had a rubric taken out.
_FOR_GRADING = re.compile(r"(.*/)?assignments/[^/]+/(checks\.py|public\.key)")
# The handout and the reports that `grade` writes begin with this. See templates/page.html.
_OUR_PAGE = b"""content="default-src 'none'; style-src 'unsafe-inline'; img-src data:"""


class AnswerFiles:
    """The files in which to look for a student's written answers.

    These are the files that were handed in or, when students grade on their own machines, the files
    in the same folders as their code.
    """

    def __init__(self, submission: Submission, handed_out: Mapping[str, bytes]) -> None:
        self.submission = submission
        self._handed_out = handed_out
        self.taken: set[str] = set()  # the paths that some answer has used
        self._folders = sorted({"", *map(posixpath.dirname, submission.candidates)})
        if submission.folder:
            paths = set(submission.candidates)
            for folder in self._folders:
                with suppress(OSError):
                    names = [name for name in submission.listing(folder) if not is_clutter(name)]
                    paths.update(posixpath.join(folder, name) for name in names)
        else:
            paths = set(submission.files)
        self.paths = sorted(paths)

    def read(self, path: str) -> bytes:
        """Return a file's bytes, or b"" if it is from the course, too large or unreadable."""
        with suppress(GradeError):
            if is_code(path) or self.submission.size(path) <= MAX_DATA_FILE_MB << 20:
                content = self.submission.read(path)
                return b"" if content in self._handed_out.values() else content
        return b""

    def holds_no_answer(self, path: str) -> bool:
        """Say whether a file can be skipped in the search for a student's answers.

        It can if it is empty, came from the course, was written by `grade`, or copies a code file.
        """
        content = self.read(path)
        if path.endswith(TOO_LARGE):  # Its content is then only its size.
            found = posixpath.basename(path.removesuffix(TOO_LARGE)), content
            return any(
                found == (posixpath.basename(name), b"%d" % len(data))
                for name, data in self._handed_out.items()
            )
        if is_code_saved_as_text(path):
            return any(content == self.read(other) for other in self.paths if is_code(other))
        return self.is_our_page(path) or not content.strip() or bool(_FOR_GRADING.fullmatch(path))

    def is_our_page(self, path: str) -> bool:
        """Say whether a file is an HTML page that this grader wrote: a handout or a report."""
        return path.lower().endswith(".html") and _OUR_PAGE in self.read(path)[:500]

    def is_prose(self, path: str) -> bool:
        """Say whether a file is a .txt file of words, rather than of code or data."""
        if not path.lower().endswith(".txt") or is_code_saved_as_text(path):
            return False
        text = decode_text(self.read(path)).text[:2000]
        return 2 * sum(map(str.isalpha, text)) > len(text) and "requirements" not in path

    def reports(self, *, with_printouts: bool) -> dict[str, str]:
        """Return {name: digest} for documents, such as PDFs, that the marking page cannot show.

        Such a file may hold part of any answer. A printout of a code file, such as work.pdf beside
        work.ipynb, is included only if `with_printouts` is true.
        """
        code = {posixpath.splitext(path)[0] for path in self.paths if is_code(path)}
        found = {}
        for path in self.paths:
            name = path.removesuffix(TOO_LARGE)
            stem, suffix = posixpath.splitext(name)
            is_large_picture = name != path and is_picture(name)
            is_unread = suffix.lower() in _DOCUMENTS or is_large_picture
            is_printout = stem in code or is_code(stem)
            if is_unread and (with_printouts or not is_printout) and (content := self.read(path)):
                found[name] = digest({"": content})
        return found

    def pictures(self, paths: Sequence[str]) -> list[Picture]:
        """Read and return the pictures among the files at `paths`.

        Stop after MOST_PICTURES + 1, so that the caller can tell if there are too many to show.
        """
        found: list[Picture] = []
        for path in paths:
            kind = PICTURE_TYPES.get(posixpath.splitext(path)[1].lower())
            if kind and len(found) <= MOST_PICTURES and (content := self.read(path)):
                found.append(Picture(kind, content))
        return found

    def take(self, paths: Sequence[str]) -> list[Picture]:
        """Return the pictures among the files at `paths`, and record all those files as used."""
        self.taken.update(paths)
        return self.pictures(paths)

    def linked(self, target: str) -> list[str]:
        """Return `[path]` for the file that a Markdown link to `target` means, or [] if none.

        If no file has the link's whole path, a file of the same name in any folder is accepted,
        since an LMS may have moved it.
        """
        wanted = posixpath.normpath(unquote(target.strip()).replace("\\", "/"))
        for ending in (wanted.lower(), posixpath.basename(wanted).lower()):
            if found := [path for path in self.paths if f"/{path}".lower().endswith(f"/{ending}")]:
                return found[:1]
        is_below = not (posixpath.isabs(wanted) or ".." in wanted or ":" in wanted)
        if not (self.submission.folder and is_below):
            return []
        beside_code = [posixpath.join(folder, wanted) for folder in self._folders]
        return [next(filter(self.submission.size, beside_code), wanted)]

    def named_for(self, question: str) -> list[str]:
        """Return the files named after a question, such as curves.png or alice-curves (1).png."""
        pattern = rf"(?is)(.*[ /._-])?{question.replace('_', '[ _-]?')}( ?\(\d+\)|-\d)?(\.\w+)+"
        return [path for path in self.paths if re.fullmatch(pattern, path)]


def is_picture(path: str) -> bool:
    """Say whether a file is a picture of a type that the marking page shows."""
    return posixpath.splitext(path)[1].lower() in PICTURE_TYPES
