"""What each address does. All lie under a marker's token, and every change is a POST."""

import posixpath
from collections.abc import Callable
from typing import NamedTuple

from flask import Flask, Response, abort, g, redirect, request, send_file
from flask.typing import ResponseReturnValue as Reply

from grader.classroom.review import editing, markers, rubrics
from grader.classroom.review.database import recording, writing
from grader.classroom.review.editing import Seen, Stale, basis_of
from grader.classroom.review.mark_store import Refused
from grader.classroom.review.queue import Queue
from grader.classroom.review.records import RUBRIC, Body, Mark, Part
from grader.classroom.review.web import guard
from grader.classroom.review.web.pages import LARGEST_TEXT, Pages
from grader.classroom.review.work_store import Originals
from grader.decoding import decode_text
from grader.grading.report.words import printable

TAB = "Grade-Tab"  # the header in which a page's script names its tab
_GONE = "That work has been replaced, or has left the class, since the batch was run again."
_NEW_ITEMS = 1000  # Their ids start here, well above the author's.


class _Work(NamedTuple):
    """What the page from which a change came has on show."""

    queue: Queue
    key: str
    part: Part
    body: Body


def add_to(app: Flask) -> None:
    reading: dict[str, Callable[..., Reply]] = {
        "": overview,
        "history": history,
        "pictures/<digest>": picture,
        "files/<name>/<key>/<digest>": original,
        "mark/<name>": listing,
        "mark/<name>/<key>": work,
    }
    changing: dict[str, Callable[..., Reply]] = {
        "names": show_names,
        "undo": undo,
        "next/<name>": go_to_next,
        "mark/<name>/<key>": change_mark,
        "rubric/<name>/<key>": change_rubric,
        "scheme/<name>": choose_scheme,
        "claim/<name>/<key>": renew_claim,
        "release": release_claim,
    }
    for method, views in (("GET", reading), ("POST", changing)):
        for path, view in views.items():
            app.add_url_rule(f"/<token>/{path}", view_func=view, methods=[method])


def overview() -> Reply:
    _leave_the_work()
    done = request.args.get("done", "")
    notice = f"No other work on {done} is free for you to mark." * (done in _pages().topics)
    return _pages().overview(notice)


def history() -> Reply:
    _leave_the_work()
    return _pages().history(_number("before"))


def picture(digest: str) -> Reply:
    kind, content = _pages().parts.picture(digest) or abort(404)
    return Response(
        content, mimetype=kind, headers={"Content-Security-Policy": guard.PICTURE_POLICY}
    )


def original(name: str, key: str, digest: str) -> Reply:
    """Give a file that was handed in, as a download or as plain text, and never as its own type."""
    pages = _pages()
    part = next(iter(_queue(name).members(key)), None) or abort(404)
    file = next((one for one in pages.files(part) if one.original.digest == digest), None)
    path = file and Originals(pages.connection).path_of(file.original)
    if not (file and path):
        abort(404)
    if "text" in request.args and file.original.size <= LARGEST_TEXT:
        text = pages.hider(part)(decode_text(path.read_bytes()).text)
        reply = Response(printable(text.replace("\r\n", "\n")), mimetype="text/plain")
    else:
        saved_as = " ".join(printable(posixpath.basename(file.name)).split())
        reply = send_file(path, "application/octet-stream", True, saved_as)
    reply.headers["Content-Security-Policy"] = guard.FILE_POLICY
    return reply


def listing(name: str) -> Reply:
    _leave_the_work()
    topic = _pages().topics.get(name) or abort(404)
    return _pages().listing(topic, _number("start") or 0, _number("item"))


def work(name: str, key: str) -> Reply:
    pages, queue = _pages(), _queue(name)
    if not queue.members(key):
        return pages.overview(_GONE), 404
    apart = [one.own for one in queue.members(key) if one.own != key and one.own in queue.marks]
    if len(apart) == len(queue.members(key)):  # The group's mark would reach nobody.
        shown = request.args.get("of", "")
        return redirect(pages.address("mark", name, shown if shown in apart else apart[0]), 303)
    pages.claims.take(name, key)
    return pages.work(queue, key, request.args.get("of", ""))


def renew_claim(name: str, key: str) -> Reply:
    _pages().claims.take(name, key)
    return "", 204


def release_claim() -> Reply:
    _leave_the_work()
    return "", 204


def _leave_the_work() -> None:
    if TAB in request.headers:
        _pages().claims.release()


def go_to_next(name: str) -> Reply:
    pages = _pages()
    with writing(pages.connection):  # so that two tabs are never handed the same
        queue = _queue(name)
        if key := queue.next_free(request.form.get("after", "")):
            pages.claims.take(name, key)
    if key is None:
        return redirect(pages.address(done=name), 303)
    # The page itself, since a redirect would add a sixth to the wait.
    return pages.work(queue, key, ""), {"Content-Location": pages.address("mark", name, key)}


def change_mark(name: str, key: str) -> Reply:
    return _change(name, key, _save_mark)


def change_rubric(name: str, key: str) -> Reply:
    return _change(name, key, _save_rubric)


def _change(name: str, key: str, save: Callable[[_Work], None]) -> Reply:
    """Make a change, unless its page was out of date. Reply with the page as it then is."""
    pages, shown = _pages(), request.args.get("of", "")
    try:
        with recording(pages.connection, g.results):
            work = _as_it_was_seen(name, key, shown)
            save(work)
            basis = basis_of(pages.ledger.topics()[name], work.queue.members(key), work.body)
            seen = Seen(pages.ledger.latest(), basis)
    except Refused as refusal:
        return _refused(refusal, name, key)
    pages = _new_pages()
    return pages.work(_queue(name), key, shown, seen=seen), {
        "Content-Location": pages.address("mark", name, key, of=shown)
    }


def _as_it_was_seen(name: str, key: str, shown: str) -> _Work:
    pages = _pages()
    topic = pages.ledger.topics().get(name)  # read again, now that nobody else can write
    if topic is None:
        raise Stale(_GONE)
    queue = pages.queue(topic)
    members = queue.members(key)
    part = next((one for one in members if shown in ("", one.own)), None)
    if part is None:
        raise Stale(_GONE)
    editing.refuse_if_changed(pages.ledger, pages.marker.name, key, members, _number("seen") or 0)
    body = pages.parts.of_student(part.student)[name][1]
    _refuse_if_regraded(basis_of(topic, members, body))
    return _Work(queue, key, part, body)


def _refuse_if_regraded(basis: str) -> None:
    if request.values.get("basis", basis) != basis:
        raise Stale("The batch has changed this since the page was shown. Here it is as it is now.")


def _save_mark(work: _Work) -> None:
    pages, form = _pages(), request.form
    queue, key, part, body = work
    mark = queue.marks.get(key) or queue.marks.get(part.shared) or Mark()
    if "rejoin" in form:
        mark, words = Mark(), "put it back with its group"
    elif "confirm" in form:
        mark, words = editing.reapplied(queue.topic, mark, mark, body), "kept the mark"
    elif "keep" in form and (earlier := pages.parts.last_marked(part, queue.marks)):
        mark, words = (
            editing.reapplied(queue.topic, earlier[0], mark, body),
            "kept the earlier mark",
        )
    else:
        mark, words = editing.edit_mark(queue.topic, mark, body, form)
    is_apart = key != part.shared and "rejoin" not in form
    kept = mark if is_apart or mark != Mark() else None
    pages.ledger.save(pages.marker.name, queue.topic.name, key, kept, words)


def _save_rubric(work: _Work) -> None:
    pages, topic = _pages(), work.queue.topic
    rubric, words = editing.edit_rubric(topic, request.form, _NEW_ITEMS + pages.ledger.latest())
    pages.ledger.save(pages.marker.name, topic.name, RUBRIC, rubric, words)


def choose_scheme(name: str) -> Reply:
    pages = _pages()
    try:
        with recording(pages.connection, g.results):
            topic = pages.ledger.topics().get(name) or abort(404)
            if topic.revised is None:
                raise Stale("That has been settled already.")
            _refuse_if_regraded(basis_of(topic, (), None))
            conversion = rubrics.scaled(topic, topic.revised)
            if "adopt" in request.form:
                conversion = rubrics.adopted(topic, topic.revised, pages.ledger.latest())
            rubrics.apply(conversion, pages.ledger, pages.marker.name)
    except Refused as refusal:
        return _refused(refusal)
    return redirect(pages.address(), 303)


def undo() -> Reply:
    pages, number, seen = _pages(), _number("action"), _number("seen")
    try:
        with recording(pages.connection, g.results):
            if number is None and seen is not None:
                editing.refuse_if_busy_elsewhere(pages.ledger, pages.marker.name, seen)
            action = pages.ledger.undo(pages.marker.name, number)
    except Refused as refusal:
        return _refused(refusal)
    is_there = action.topic in pages.topics and _queue(action.topic).members(action.key)
    if is_there and number is None:
        return redirect(pages.address("mark", action.topic, action.key), 303)
    return redirect(pages.address("history"), 303)


def show_names() -> Reply:
    pages, back = _pages(), request.referrer or ""
    markers.show_names(pages.connection, pages.marker, shown=request.form.get("shown") == "yes")
    own_page = back.partition(pages.address())[2]
    return redirect(pages.address() + own_page, 303)


def _refused(refusal: Refused, name: str = "", key: str = "") -> Reply:
    """Reply with the page as it now is. Its script keeps whatever the marker has typed."""
    pages, notice = _new_pages(), f"Not saved. {refusal}"
    headers = {"Grade-Stale": "yes"} if isinstance(refusal, Stale) else {}
    if name in pages.topics and (queue := _queue(name)).members(key):
        return pages.work(queue, key, request.args.get("of", ""), notice), 409, headers
    if name in pages.topics and (part := _successor(name, request.args.get("of", ""))):
        queue = _queue(name)
        key = part.own if part.own in queue.marks else part.shared
        address = pages.address("mark", name, key, of=part.own)
        pages.claims.take(name, key)
        page = pages.work(queue, key, part.own, f"{notice} Here is that student's new work.")
        return page, 409, headers | {"Content-Location": address}
    return pages.overview(notice), 409, headers | {"Content-Location": pages.address()}


def _successor(name: str, own: str) -> Part | None:
    """Find the work that has replaced this student's."""
    parts = _pages().parts
    for student in parts.students_with(name, {own}):
        if current := parts.of_student(student).get(name):
            return current[0]
    return None


def _new_pages() -> Pages:
    """Read the topics again, since the request may have changed them."""
    old = _pages()
    pages = g.pages = Pages(old.connection, old.marker, old.tab, old.known)
    return pages


def _pages() -> Pages:
    pages: Pages = g.pages
    return pages


def _queue(name: str) -> Queue:
    return _pages().queue(_pages().topics.get(name) or abort(404))


def _number(name: str) -> int | None:
    given = request.values.get(name)
    if given is not None and not (given.isdecimal() and len(given) < 15):
        abort(400)
    return None if given is None else int(given)
