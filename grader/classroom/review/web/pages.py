"""The pages that one marker sees."""

import posixpath
import re
import sqlite3
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from grader.classroom.review import database, rubrics, scoring
from grader.classroom.review.editing import Seen, basis_of
from grader.classroom.review.mark_store import MarkStore
from grader.classroom.review.markers import Claims, Marker
from grader.classroom.review.queue import Queue, Snapshot
from grader.classroom.review.records import NOTHING_EARNED, RUBRIC, Code, Mark, Part, Topic
from grader.classroom.review.web import markdown
from grader.classroom.review.work_store import Original, Originals, Parts
from grader.grading.report import html

PAGE_LENGTH = 200  # rows of a list
LARGEST_TEXT = 8 << 20  # bytes. A larger file can only be downloaded.
_SHORTEST_HIDDEN = 5  # A shorter name or id is too likely to be a word or a number of the answer.
_HIDDEN = "▒▒▒"


class File(NamedTuple):
    """A file that was handed in, as this marker may know it."""

    original: Original
    name: str
    is_kept: bool


class Pages:
    def __init__(
        self, connection: sqlite3.Connection, marker: Marker, tab: str, known: dict[str, Snapshot]
    ) -> None:
        self.known = known
        self.connection = connection
        self.marker = marker
        self.tab = tab
        self.claims = Claims(connection, marker.name, tab)
        self.ledger, self.parts = MarkStore(connection), Parts(connection)
        # Before anything else is read, so that a page never claims to have seen more than it has.
        self._seen = self.ledger.latest()
        self.topics = self.ledger.topics()

    def address(self, *path: str, **query: object) -> str:
        parts = "/".join(quote(part, safe="") for part in path)
        given = urlencode({name: value for name, value in query.items() if value not in ("", None)})
        return f"/{self.marker.token}/{parts}{'?' * bool(given)}{given}"

    def queue(self, topic: Topic) -> Queue:
        return Queue(self.connection, topic, self.known, self.claims)

    def overview(self, notice: str = "") -> str:
        queues = [self.queue(topic) for topic in self.topics.values()]
        questions = [queue for queue in queues if queue.topic.kind == "question"]
        free = [queue for queue in questions or queues if queue.next_free()]
        return self._render(
            "overview.html",
            notice=notice,
            questions=questions,
            functions=[queue for queue in queues if queue not in questions],
            to_check={
                queue.topic.name: scoring.to_check(queue.topic, queue.marks, self.parts)
                for queue in queues
                if queue.topic.kind == "function"
            },
            start=free[0].topic if free else None,
            command=database.fact(self.connection, "command"),
        )

    def listing(self, topic: Topic, start: int, item: int | None) -> str:
        """The groups; or with `item`, those who have that item of the rubric."""
        queue = self.queue(topic)
        marked_by: dict[str, list[Part]] = {}
        for part in (*(part for group in queue.groups for part in group.members), *queue.parts):
            members = marked_by.setdefault(part.own if part.own in queue.marks else part.shared, [])
            members.append(part)
        rows = [(key, list(dict.fromkeys(members))) for key, members in marked_by.items()]
        if item is not None:
            rows = [row for row in rows if item in queue.marks.get(row[0], Mark()).items]
        return self._render(
            "listing.html",
            topic=topic,
            queue=queue,
            rows=[self._row(topic, *row) for row in rows[start : start + PAGE_LENGTH]],
            start=start,
            following=start + PAGE_LENGTH if rows[start + PAGE_LENGTH :] else None,
            item=next((one for one in topic.rubric if one.id == item), None),
            held=queue.held(),
        )

    def work(
        self, queue: Queue, key: str, shown: str, notice: str = "", seen: Seen | None = None
    ) -> str:
        """Render a group's answer or function, as its member `shown` has it; or one student's.

        The reply to a change gives `seen`: the state just after it. Keys that were pressed
        meanwhile then cannot act on what somebody else has done since.
        """
        topic, members = queue.topic, queue.members(key)
        index = next((i for i, part in enumerate(members) if part.own == shown), 0)
        part = members[index]
        theirs = self.parts.of_student(part.student)
        mark = queue.marks.get(key) or queue.marks.get(part.shared)
        body = theirs[topic.name][1]
        holders = set(queue.held().get(part.shared, ())) - {self.marker.name}
        doubt = None
        if isinstance(body, Code):
            doubt = scoring.doubt_about(topic, part, body, queue.marks, self.parts)
        numbered = [item for item in topic.rubric if item.id != NOTHING_EARNED]
        return self._render(
            "answer.html" if topic.kind == "question" else "function.html",
            notice=notice,
            topic=topic,
            queue=queue,
            key=key,
            members=members,
            index=index,
            part=part,
            body=body,
            seen=seen or Seen(self._seen, basis_of(topic, members, body)),
            doubt=doubt,
            files=self.files(part),
            mark=mark or Mark(),
            earlier=self.parts.last_marked(part, queue.marks),
            functions=[theirs[name] for name in self.topics if _is_code(theirs.get(name))],
            answers=[pair for pair in theirs.values() if not _is_code(pair)],
            holders=sorted(holders),
            history=self.ledger.on(topic.name, key),
            keys={NOTHING_EARNED: 0} | {item.id: n for n, item in enumerate(numbered[:9], 1)},
            uses=queue.uses(),
            hide=self.hider(part),
        )

    def history(self, before: int | None) -> str:
        actions = self.ledger.before(before or self._seen + 1, PAGE_LENGTH)
        return self._render("history.html", actions=actions, rubric=RUBRIC)

    def _row(self, topic: Topic, key: str, members: list[Part]) -> dict[str, Any]:
        part = members[0]
        body = self.parts.of_student(part.student)[topic.name][1]
        last = next(iter(self.ledger.on(topic.name, key)), None)
        return {
            "key": key,
            "members": members,
            "body": body,
            "last": last,
            "hide": self.hider(part),
        }

    def files(self, part: Part) -> list[File]:
        """List what the student handed in. While names are hidden, a file keeps only its suffix."""
        originals, hide, files = Originals(self.connection), self.hider(part), []
        for number, original in enumerate(originals.of_student(part.student), 1):
            name, suffix = original.name, posixpath.splitext(original.name)[1]
            if not self.marker.sees_names:
                is_usual = (
                    re.fullmatch(r"\.[A-Za-z\d]{1,5}", suffix) and hide(suffix[1:]) == suffix[1:]
                )
                name = f"file-{number}{suffix if is_usual else ''}"
            files.append(File(original, name, originals.path_of(original) is not None))
        return files

    def hider(self, part: Part) -> Callable[[str], str]:
        """Takes the student's name, ids and file names out of a text, unless names are shown."""
        aliases = [] if self.marker.sees_names else self.parts.person(part.student).aliases
        assignment = database.fact(self.connection, "assignment")
        aliases += [" ".join(reversed(one.split(", "))) for one in aliases]
        telling = {one for one in aliases if len(one) >= _SHORTEST_HIDDEN}
        telling -= {f"{assignment}.py", f"{assignment}.ipynb"}
        if not telling:
            return str
        names = "|".join(map(re.escape, sorted(telling, key=len, reverse=True)))
        return lambda text: re.sub(rf"(?i)(?<![\w.])(?:{names})(?!\w)", _HIDDEN, text)

    def _render(
        self, template: str, *, notice: str = "", seen: Seen | None = None, **values: Any
    ) -> str:
        return html.render(
            f"review/{template}",
            marker=self.marker,
            address=self.address,
            person=self.parts.person,
            topics=self.topics,
            seen=seen or Seen(self._seen, ""),
            tab=self.tab,
            assignment=database.fact(self.connection, "assignment"),
            markdown=markdown.rendered,
            scoring=scoring,
            rubrics=rubrics,
            basis_of=basis_of,
            largest_text=LARGEST_TEXT,
            notice=notice,
            scripts=[html.script(f"review/{name}.js") for name in ("fields", "keys")],
            **values,
        )


def _is_code(found: tuple[Part, object] | None) -> bool:
    return found is not None and isinstance(found[1], Code)
