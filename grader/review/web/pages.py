"""The pages that one marker sees."""

import re
import sqlite3
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, urlencode

from grader.report import html
from grader.review import database, scoring
from grader.review.ledger import Ledger
from grader.review.markers import Marker
from grader.review.parts import Parts
from grader.review.queue import Queue
from grader.review.records import NOTHING_EARNED, RUBRIC, Code, Mark, Part, Topic
from grader.review.snapshot import Snapshot
from grader.review.web import markdown

PAGE_LENGTH = 200  # rows of a list
_SHORTEST_HIDDEN = 5  # A shorter name or id is too likely to be a word or a number of the answer.
_HIDDEN = "▒▒▒"


class Pages:
    def __init__(
        self, connection: sqlite3.Connection, marker: Marker, known: dict[str, Snapshot]
    ) -> None:
        self.known = known
        self.connection = connection
        self.marker = marker
        self.ledger, self.parts = Ledger(connection), Parts(connection)
        # Before anything else is read, so that a page never claims to have seen more than it has.
        self._seen = self.ledger.latest()
        self.topics = self.ledger.topics()

    def address(self, *path: str, **query: object) -> str:
        parts = "/".join(quote(part, safe="") for part in path)
        given = urlencode({name: value for name, value in query.items() if value not in ("", None)})
        return f"/{self.marker.token}/{parts}{'?' * bool(given)}{given}"

    def queue(self, topic: Topic) -> Queue:
        return Queue(self.connection, topic, self.known)

    def overview(self, notice: str = "") -> str:
        queues = [self.queue(topic) for topic in self.topics.values()]
        questions = [queue for queue in queues if queue.topic.kind == "question"]
        free = [queue for queue in questions or queues if queue.next_for(self.marker.name)]
        return self._render(
            "overview.html",
            notice=notice,
            questions=questions,
            functions=[queue for queue in queues if queue not in questions],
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
            held=queue.held_by_others(self.marker.name),
        )

    def work(self, queue: Queue, key: str, shown: str, notice: str = "") -> str:
        """A group's answer or function, as its member `shown` has it; or one student's."""
        topic, members = queue.topic, queue.members(key)
        index = next((i for i, part in enumerate(members) if part.own == shown), 0)
        part = members[index]
        theirs = self.parts.of_student(part.student)
        mark = queue.marks.get(key) or queue.marks.get(part.shared)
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
            body=theirs[topic.name][1],
            mark=mark or Mark(),
            earlier=self.parts.last_marked(part, queue.marks),
            functions=[theirs[name] for name in self.topics if _is_code(theirs.get(name))],
            answers=[pair for pair in theirs.values() if not _is_code(pair)],
            holder=queue.held_by_others(self.marker.name).get(key),
            history=self.ledger.on(topic.name, key),
            keys={NOTHING_EARNED: 0} | {item.id: n for n, item in enumerate(numbered[:9], 1)},
            uses=queue.uses(),
            hide=self._hider(part),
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
            "hide": self._hider(part),
        }

    def _hider(self, part: Part) -> Callable[[str], str]:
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

    def _render(self, template: str, *, notice: str = "", **values: Any) -> str:
        return html.render(
            f"review/{template}",
            marker=self.marker,
            address=self.address,
            person=self.parts.person,
            topics=self.topics,
            seen=self._seen,
            assignment=database.fact(self.connection, "assignment"),
            markdown=markdown.rendered,
            scoring=scoring,
            notice=notice,
            **html.script("review/keys.js"),
            **values,
        )


def _is_code(found: tuple[Part, object] | None) -> bool:
    return found is not None and isinstance(found[1], Code)
