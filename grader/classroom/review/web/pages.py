"""Renders the marking pages, from the templates in templates/review/."""

import posixpath
import re
import sqlite3
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from grader.classroom.review import database, rubrics, scoring
from grader.classroom.review.editing import PageVersion, basis_of
from grader.classroom.review.mark_store import MarkStore
from grader.classroom.review.markers import Marker, Reservations
from grader.classroom.review.queue import Queue, Removal, Snapshot
from grader.classroom.review.records import (
    NOTHING_EARNED,
    RUBRIC_KEY,
    Mark,
    Markable,
    StoredAnswer,
    StoredCode,
    StudentWork,
)
from grader.classroom.review.web import markdown
from grader.classroom.review.work_store import Original, OriginalStore, WorkStore, mark_of
from grader.grading.report import html

PAGE_LENGTH = 200  # rows of a list
LARGEST_TEXT = 8 << 20  # bytes. A larger file can only be downloaded.
_SHORTEST_HIDDEN = 5  # A shorter name or id is too likely to be a word or a number of the answer.
_HIDDEN = "▒▒▒"


class ListedFile(NamedTuple):
    """A file that a student handed in, with the name to show for it, which may be anonymised."""

    original: Original
    name: str
    is_kept: bool  # There is a copy to download.


class Pages:
    """Renders pages for one request, from one marker's browser tab.

    `counted` returns the id of the last action that the batch's reports and uploads include.
    """

    def __init__(
        self,
        connection: sqlite3.Connection,
        marker: Marker,
        tab: str,
        snapshots: dict[str, Snapshot],
        counted: Callable[[], int],
    ) -> None:
        self.connection = connection
        self.marker = marker
        self.tab = tab
        self.snapshots = snapshots
        self.counted = counted
        self.reservations = Reservations(connection, marker.name, tab)
        self.mark_store = MarkStore(connection)
        self.work_store = WorkStore(connection)
        # Before anything else is read, so that a page never says it has seen more than it has.
        self._latest_action = self.mark_store.latest_action()
        self.markables = self.mark_store.markables()

    def address(self, *path: str, **query: object) -> str:
        """Return the URL `/TOKEN/path?query`, where TOKEN is this marker's secret token.

        Empty values are left out of the query.
        """
        segments = "/".join(quote(segment, safe="") for segment in path)
        address = f"/{self.marker.token}/{segments}"
        given = {name: value for name, value in query.items() if value not in ("", None)}
        return f"{address}?{urlencode(given)}" if given else address

    def queue(self, markable: Markable) -> Queue:
        return Queue(self.connection, markable, self.snapshots, self.reservations)

    def overview(self, notice: str = "") -> str:
        """Render the first page, which shows how far each question and function is marked."""
        queues = [self.queue(markable) for markable in self.markables.values()]
        questions = [queue for queue in queues if queue.markable.kind == "question"]
        functions = [queue for queue in queues if queue.markable.kind == "function"]
        free = [queue.markable for queue in questions or functions if queue.next_free()]
        to_check = {}
        for queue in functions:
            doubted = scoring.adjustments_to_check(queue.markable, queue.marks, self.work_store)
            to_check[queue.markable.name] = doubted
        return self._render(
            "overview.html",
            notice=notice,
            questions=questions,
            functions=functions,
            to_check=to_check,
            left=sum(count - marked for marked, count in map(Queue.progress, questions)),
            is_out_of_date=self.counted() != self._latest_action,
            start=free[0] if free else None,
            command=database.fact(self.connection, "command"),
        )

    def listing(self, markable: Markable, start: int, item_id: int | None) -> str:
        """Render one page of the list of the class's work on a question or function.

        Each row is a group of work that shares a mark, and the page begins at row `start`. If
        `item_id` is given, list only the groups whose mark includes that rubric item.
        """
        queue = self.queue(markable)
        queued = [work for group in queue.groups for work in group.members]
        members_by_key: dict[str, list[StudentWork]] = {}
        for work in dict.fromkeys([*queued, *queue.all_work]):
            members_by_key.setdefault(queue.key_for(work), []).append(work)
        keys = list(members_by_key)
        if item_id is not None:
            keys = [key for key in keys if item_id in queue.marks.get(key, Mark()).items]
        end = start + PAGE_LENGTH
        return self._render(
            "listing.html",
            markable=markable,
            queue=queue,
            rows=[self._row(markable, key, members_by_key[key]) for key in keys[start:end]],
            start=start,
            following=end if end < len(keys) else None,
            item=next((item for item in markable.rubric if item.id == item_id), None),
            open_elsewhere=queue.open_elsewhere(),
        )

    def work(
        self,
        queue: Queue,
        key: str,
        shown: str,
        notice: str = "",
        seen: PageVersion | None = None,
        removal: Removal | None = None,
    ) -> str:
        """Render the page on which a marker marks the answer or function identified by `key`.

        If several students' work is marked together, `shown` is the id of the piece of work to
        display. `notice` is a message for the marker. With `removal`, the page asks whether to
        remove that rubric item.

        After saving a change, pass the page's version at that moment as `seen`. The marker's next
        change, if already typed, then cannot overwrite one that another marker has made since.
        """
        markable, members = queue.markable, queue.members(key)
        work = queue.on_show(key, shown)
        their_work = self.work_store.of_student(work.student)
        content = their_work[markable.name][1]
        in_order = [their_work[name] for name in self.markables if name in their_work]
        others = set(queue.open_elsewhere().get(work.group_key, ())) - {self.marker.name}
        doubt = None
        if isinstance(content, StoredCode):
            doubt = scoring.adjustment_doubt(markable, work, content, queue.marks, self.work_store)
        return self._render(
            "answer.html" if markable.kind == "question" else "function.html",
            notice=notice,
            markable=markable,
            queue=queue,
            key=key,
            members=members,
            index=members.index(work),
            work=work,
            content=content,
            seen=seen or PageVersion(self._latest_action, basis_of(markable, members, content)),
            doubt=doubt,
            files=self.files(work),
            mark=queue.marks.get(key) or queue.marks.get(work.group_key) or Mark(),
            earlier=self.work_store.last_marked(work, queue.marks),
            functions=[pair for pair in in_order if isinstance(pair[1], StoredCode)],
            answers=[pair for pair in their_work.values() if isinstance(pair[1], StoredAnswer)],
            holders=sorted(others),
            history=self.mark_store.actions_on(markable.name, key),
            shortcuts=_shortcuts(markable),
            uses=queue.item_uses(),
            removal=removal,
            hide=self.name_hider(work),
        )

    def search(self, typed: str) -> str:
        """Render the students whom `typed` may mean, or the student's own page if there is one."""
        students = self.work_store.search(typed)
        if len(students) == 1:
            return self.student(students[0], is_named=True)
        return self._render("search.html", typed=typed, students=students, most=PAGE_LENGTH)

    def student(self, student: str, *, is_named: bool) -> str:
        """Render all of one student's answers and functions, each with its mark."""
        their_work, rows = self.work_store.of_student(student), []
        for name, markable in self.markables.items():
            if name in their_work:
                work, content = their_work[name]
                queue = self.queue(markable)
                mark = mark_of(work, queue.marks) or Mark()
                rows.append((markable, work, content, queue.key_for(work), mark))
        return self._render(
            "student.html",
            name=self.work_store.names_of(student).name if is_named else "",
            rows=rows,
            files=self.files(rows[0][1]) if rows else [],
            hide=self.name_hider(rows[0][1]) if rows else str,
        )

    def history(self, before: int | None, notice: str = "") -> str:
        """Render one page of the history of all the markers' actions.

        The page has the latest actions or, if `before` is an action's id, the latest ones before
        that action.
        """
        actions = self.mark_store.actions_before(before or self._latest_action + 1, PAGE_LENGTH)
        return self._render("history.html", notice=notice, actions=actions, rubric=RUBRIC_KEY)

    def files(self, work: StudentWork) -> list[ListedFile]:
        """List what the student handed in. While names are hidden, a file keeps only its suffix."""
        originals, hide = OriginalStore(self.connection), self.name_hider(work)
        files = []
        for number, original in enumerate(originals.of_student(work.student), 1):
            name = original.name
            if not self.marker.sees_names:
                name = f"file-{number}{_harmless_suffix(name, hide)}"
            files.append(ListedFile(original, name, originals.path_of(original) is not None))
        return files

    def name_hider(self, work: StudentWork) -> Callable[[str], str]:
        """Return a function that blanks this student's name, ids and file names in a text.

        The function changes nothing if the marker has asked to see names.
        """
        if self.marker.sees_names:
            return str
        aliases = self.work_store.names_of(work.student).aliases
        aliases += [" ".join(reversed(alias.split(", "))) for alias in aliases]
        assignment = database.fact(self.connection, "assignment")
        telling = {alias for alias in aliases if len(alias) >= _SHORTEST_HIDDEN}
        telling -= {f"{assignment}.py", f"{assignment}.ipynb"}
        if not telling:
            return str
        names = "|".join(map(re.escape, sorted(telling, key=len, reverse=True)))
        return lambda text: re.sub(rf"(?i)(?<![\w.])(?:{names})(?!\w)", _HIDDEN, text)

    def _row(self, markable: Markable, key: str, members: list[StudentWork]) -> dict[str, Any]:
        history = self.mark_store.actions_on(markable.name, key)
        return {
            "key": key,
            "members": members,
            "content": self.work_store.of_student(members[0].student)[markable.name][1],
            "last": history[0] if history else None,
            "hide": self.name_hider(members[0]),
        }

    def _render(
        self, template: str, *, notice: str = "", seen: PageVersion | None = None, **values: Any
    ) -> str:
        return html.render(
            f"review/{template}",
            marker=self.marker,
            address=self.address,
            names_of=self.work_store.names_of,
            markables=self.markables,
            seen=seen or PageVersion(self._latest_action, ""),
            tab=self.tab,
            assignment=database.fact(self.connection, "assignment"),
            markdown=markdown.rendered,
            scoring=scoring,
            rubrics=rubrics,
            basis_of=basis_of,
            largest_text=LARGEST_TEXT,
            notice=notice,
            scripts=[html.script(f"review/{name}.js") for name in ("fields", "keys", "pictures")],
            **values,
        )


def _shortcuts(markable: Markable) -> dict[int, int]:
    """Map the ids of the rubric's items to the digits that choose them on the keyboard."""
    others = [item for item in markable.rubric if item.id != NOTHING_EARNED]
    return {NOTHING_EARNED: 0} | {item.id: digit for digit, item in enumerate(others[:9], 1)}


def _harmless_suffix(name: str, hide: Callable[[str], str]) -> str:
    """Return a file's suffix, or "" if that might give away whose file it is."""
    suffix = posixpath.splitext(name)[1]
    if re.fullmatch(r"\.[A-Za-z\d]{1,5}", suffix) and hide(suffix[1:]) == suffix[1:]:
        return suffix
    return ""
