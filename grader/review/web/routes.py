"""What each address does. All lie under a marker's token, and every change is a POST."""

from collections.abc import Callable

from flask import Flask, Response, abort, g, redirect, request
from flask.typing import ResponseReturnValue as Reply

from grader.review import editing, markers
from grader.review.database import recording, writing
from grader.review.ledger import Refused
from grader.review.queue import Queue
from grader.review.records import RUBRIC, Mark
from grader.review.web import guard
from grader.review.web.pages import Pages

_GONE = "That work has been replaced, or has left the class, since the batch was run again."
_NEW_ITEMS = 1000  # Their ids start here, well above the author's.


def add_to(app: Flask) -> None:
    reading: dict[str, Callable[..., Reply]] = {
        "": overview,
        "history": history,
        "pictures/<digest>": picture,
        "mark/<name>": listing,
        "mark/<name>/<key>": work,
    }
    changing: dict[str, Callable[..., Reply]] = {
        "names": show_names,
        "undo": undo,
        "next/<name>": go_to_next,
        "mark/<name>/<key>": change_mark,
        "rubric/<name>/<key>": change_rubric,
        "claim/<name>/<key>": renew_claim,
    }
    for method, views in (("GET", reading), ("POST", changing)):
        for path, view in views.items():
            app.add_url_rule(f"/<token>/{path}", view_func=view, methods=[method])


def overview() -> Reply:
    done = request.args.get("done", "")
    notice = f"No other work on {done} is free for you to mark." * (done in _pages().topics)
    return _pages().overview(notice)


def history() -> Reply:
    return _pages().history(_number("before"))


def picture(digest: str) -> Reply:
    kind, content = _pages().parts.picture(digest) or abort(404)
    return Response(
        content, mimetype=kind, headers={"Content-Security-Policy": guard.PICTURE_POLICY}
    )


def listing(name: str) -> Reply:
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
    with writing(pages.connection):
        queue.claim(pages.marker.name, key)
    return pages.work(queue, key, request.args.get("of", ""))


def renew_claim(name: str, key: str) -> Reply:
    with writing(_pages().connection):
        _queue(name).claim(_pages().marker.name, key)
    return "", 204


def go_to_next(name: str) -> Reply:
    pages = _pages()
    with writing(pages.connection):  # so that two markers are never handed the same
        queue = _queue(name)
        key = queue.next_for(pages.marker.name, request.form.get("after", ""))
        queue.claim(pages.marker.name, key)
    if key is None:
        return redirect(pages.address(done=name), 303)
    # The page itself, since a redirect would add a sixth to the wait.
    return pages.work(queue, key, ""), {"Content-Location": pages.address("mark", name, key)}


def change_mark(name: str, key: str) -> Reply:
    pages, form = _pages(), request.form
    try:
        with recording(pages.connection, g.results):
            queue = _queue(name)
            members = queue.members(key)
            part = next((one for one in members if one.own == request.args.get("of")), None)
            if not members or ("of" in request.args and part is None):
                raise Refused(_GONE)
            part = part or members[0]
            pages.ledger.refuse_if_changed(name, key, pages.marker.name, _number("seen") or 0)
            mark = queue.marks.get(key) or queue.marks.get(part.shared) or Mark()
            body = pages.parts.of_student(part.student)[name][1]
            if "rejoin" in form:
                mark, words = Mark(), "put it back with its group"
            elif "keep" in form and (earlier := pages.parts.last_marked(part, queue.marks)):
                mark, words = editing.carried_over(earlier[0], body), "kept the earlier mark"
            else:
                mark, words = editing.edit_mark(queue.topic, mark, body, form)
            is_apart = key != part.shared and "rejoin" not in form
            kept = mark if is_apart or mark != Mark() else None
            pages.ledger.save(pages.marker.name, name, key, kept, words)
    except Refused as refusal:
        return _refused(refusal, name, key)
    return redirect(pages.address("mark", name, key, of=request.args.get("of")), 303)


def change_rubric(name: str, key: str) -> Reply:
    pages = _pages()
    try:
        with recording(pages.connection, g.results):
            pages.ledger.refuse_if_changed(name, RUBRIC, pages.marker.name, _number("seen") or 0)
            topic = pages.ledger.topics().get(name) or abort(404)
            new_id = _NEW_ITEMS + pages.ledger.latest()
            rubric, words = editing.edit_rubric(topic, request.form, new_id)
            pages.ledger.save(pages.marker.name, name, RUBRIC, rubric, words)
    except Refused as refusal:
        return _refused(refusal, name, key)
    return redirect(pages.address("mark", name, key, of=request.args.get("of")), 303)


def undo() -> Reply:
    pages = _pages()
    try:
        with recording(pages.connection, g.results):
            action = pages.ledger.undo(pages.marker.name, _number("action"))
    except Refused as refusal:
        return pages.overview(str(refusal)), 409
    is_there = action.topic in pages.topics and _queue(action.topic).members(action.key)
    if is_there and "action" not in request.form:
        return redirect(pages.address("mark", action.topic, action.key), 303)
    return redirect(pages.address("history"), 303)


def show_names() -> Reply:
    pages, back = _pages(), request.referrer or ""
    markers.show_names(pages.connection, pages.marker, shown=request.form.get("shown") == "yes")
    own_page = back.partition(pages.address())[2]
    return redirect(pages.address() + own_page, 303)


def _refused(refusal: Refused, name: str, key: str) -> Reply:
    """The page as it now is, with whatever the marker had typed."""
    pages = g.pages = Pages(_pages().connection, _pages().marker, _pages().known)
    typed = request.form.get("comment") or request.form.get("text")
    notice = f"Not saved. {refusal}" + (f" You had written: {typed}" if typed else "")
    queue = _queue(name)
    if not queue.members(key):
        return pages.overview(notice), 409
    return pages.work(queue, key, request.args.get("of", ""), notice), 409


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
