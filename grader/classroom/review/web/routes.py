"""Handles each URL of the marking pages. All lie under a marker's token, and changes are POSTs.

In a URL, `name` is that of a question or a function, and `key` is a group's or one student's. The
query's `of` says which member of the group is shown.
"""

import posixpath
from collections.abc import Callable
from typing import NamedTuple

from flask import Flask, Response, abort, g, redirect, request, send_file
from flask.typing import ResponseReturnValue as Reply

from grader.classroom.review import editing, markers, rubrics
from grader.classroom.review.database import recording, writing
from grader.classroom.review.editing import PageVersion, Stale, basis_of
from grader.classroom.review.mark_store import Refused
from grader.classroom.review.queue import Queue
from grader.classroom.review.records import RUBRIC_KEY, Content, Mark, StudentWork
from grader.classroom.review.web.pages import LARGEST_TEXT, Pages
from grader.classroom.review.work_store import OriginalStore
from grader.decoding import decode_text
from grader.grading.report.words import printable

TAB_HEADER = "Grade-Tab"  # the header in which a page's script names its browser tab
# An SVG can hold a script, which would run if it were opened in a tab of its own.
_PICTURE_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_FILE_POLICY = "sandbox; default-src 'none'"
_GONE = "That work has been replaced, or has left the class, since the batch was run again."
_FIRST_NEW_ITEM = 1000  # The ids of markers' own items start here, well above the author's.


class _OnShow(NamedTuple):
    """The answer or function that a marker was looking at when they submitted a change."""

    queue: Queue
    key: str
    work: StudentWork
    content: Content


def add_to(app: Flask) -> None:
    """Register every URL with the application."""
    reading: dict[str, Callable[..., Reply]] = {
        "": overview,
        "history": history,
        "students": search,
        "students/<key>": open_student,
        "pictures/<digest>": picture,
        "files/<name>/<key>/<digest>": handed_in_file,
        "mark/<name>": listing,
        "mark/<name>/<key>": open_work,
    }
    changing: dict[str, Callable[..., Reply]] = {
        "names": show_names,
        "undo": undo,
        "next/<name>": go_to_next,
        "mark/<name>/<key>": change_mark,
        "rubric/<name>/<key>": change_rubric,
        "scheme/<name>": choose_mark_scheme,
        "claim/<name>/<key>": renew_reservation,
        "release": release_reservation,
    }
    for method, views in (("GET", reading), ("POST", changing)):
        for path, view in views.items():
            app.add_url_rule(f"/<token>/{path}", view_func=view, methods=[method])


def overview() -> Reply:
    _leave_the_work()
    done = request.args.get("done", "")
    if done in _pages().markables:
        return _pages().overview(f"Nothing more of {done} is waiting for you.")
    return _pages().overview()


def history() -> Reply:
    _leave_the_work()
    return _pages().history(_number("before"))


def search() -> Reply:
    _leave_the_work()
    return _pages().search(request.args.get("q", "")[:200])


def open_student(key: str) -> Reply:
    """Show all of a student's work. The address has a key of theirs, as an id would name them."""
    _leave_the_work()
    pages = _pages()
    student = pages.work_store.owner_of(key)
    if student is None:
        return pages.overview(_GONE), 404
    return pages.student(student, is_named=pages.marker.sees_names)


def picture(digest: str) -> Reply:
    kind, content = _pages().work_store.picture(digest) or abort(404)
    return Response(content, mimetype=kind, headers={"Content-Security-Policy": _PICTURE_POLICY})


def handed_in_file(name: str, key: str, digest: str) -> Reply:
    """Send a file that a student handed in, as a download or as plain text, so no browser runs it.

    `name` is the question or function, `key` identifies the student's work, and `digest` the file.
    """
    pages = _pages()
    members = _queue(name).members(key)
    if not members:
        abort(404)
    file = next((file for file in pages.files(members[0]) if file.original.digest == digest), None)
    if file is None:
        abort(404)
    path = OriginalStore(pages.connection).path_of(file.original) or abort(404)
    if "text" in request.args and file.original.size <= LARGEST_TEXT:
        text = pages.name_hider(members[0])(decode_text(path.read_bytes()).text)
        reply = Response(printable(text.replace("\r\n", "\n")), mimetype="text/plain")
    else:
        saved_as = " ".join(printable(posixpath.basename(file.name)).split())
        reply = send_file(
            path, "application/octet-stream", as_attachment=True, download_name=saved_as
        )
    reply.headers["Content-Security-Policy"] = _FILE_POLICY
    return reply


def listing(name: str) -> Reply:
    _leave_the_work()
    markable = _pages().markables.get(name) or abort(404)
    return _pages().listing(markable, _number("start") or 0, _number("item"))


def open_work(name: str, key: str) -> Reply:
    """Show the marking page for an answer or function, and reserve it for this browser tab.

    `name` is the question or function, and `key` identifies one student's work or a group's.
    """
    pages, queue, shown = _pages(), _queue(name), request.args.get("of", "")
    own_keys = [work.own_key for work in queue.members(key)]
    if not own_keys:
        return pages.overview(_GONE), 404
    if all(own_key != key and own_key in queue.marks for own_key in own_keys):
        # Every member is marked apart, so the group's mark would reach nobody.
        member = shown if shown in own_keys else own_keys[0]
        return redirect(pages.address("mark", name, member), 303)
    pages.reservations.reserve(name, key)
    return pages.work(queue, key, shown)


def renew_reservation(name: str, key: str) -> Reply:
    _pages().reservations.reserve(name, key)
    return "", 204


def release_reservation() -> Reply:
    _leave_the_work()
    return "", 204


def go_to_next(name: str) -> Reply:
    """Reserve and show the next unmarked work on the question or function called `name`.

    Redirect to the overview page if all of that work is marked, or open in other browser tabs.
    """
    pages = _pages()
    with writing(pages.connection):  # so that two tabs are never handed the same
        queue = _queue(name)
        if key := queue.next_free(request.form.get("after", "")):
            pages.reservations.reserve(name, key)
    if key is None:
        return redirect(pages.address(done=name), 303)
    # The page itself, since a redirect would add a sixth to the wait.
    return pages.work(queue, key, ""), {"Content-Location": pages.address("mark", name, key)}


def change_mark(name: str, key: str) -> Reply:
    return _change(name, key, _save_mark)


def change_rubric(name: str, key: str) -> Reply:
    """Save a change to the rubric, or first ask about removing an item that students have.

    The answer repeats how many have it, so the marker is asked again if that has changed.
    """
    pages, queue, shown = _pages(), _queue(name), request.args.get("of", "")
    if "remove" in request.form and queue.members(key):
        removal = queue.effect_of_removing(_number("item") or 0)
        is_there = any(item.id == removal.item_id for item in queue.markable.rubric)
        if is_there and removal.have_it and request.form["remove"] != str(removal.have_it):
            # Nothing is saved, so the page must still count as having seen only what it had.
            seen = PageVersion(_number("seen") or 0, request.values.get("basis", ""))
            return pages.work(queue, key, shown, seen=seen, removal=removal)
    return _change(name, key, _save_rubric)


def choose_mark_scheme(name: str) -> Reply:
    """Handle a marker's choice of how to update marks after the author changed a question.

    The marker either scales the existing marks to the question's new points, or adopts the author's
    new rubric.
    """
    pages = _pages()
    mark_store = pages.mark_store
    try:
        with recording(pages.connection, g.results):
            question = mark_store.markables().get(name) or abort(404)
            if question.revised is None:
                raise Stale("That has been settled already.")
            _refuse_if_regraded(basis_of(question, (), None))
            if "adopt" in request.form:
                conversion = rubrics.adopted(question, question.revised, mark_store.latest_action())
            else:
                conversion = rubrics.scaled(question, question.revised)
            conversion.apply(mark_store, pages.marker.name)
    except Refused as refusal:
        return _refused(refusal)
    return redirect(pages.address(), 303)


def undo() -> Reply:
    """Undo the action that the form names, or else this marker's latest, and say what it was."""
    pages, action_id, seen = _pages(), _number("action"), _number("seen")
    try:
        with recording(pages.connection, g.results):
            if action_id is None and seen is not None:
                editing.refuse_if_busy_elsewhere(pages.mark_store, pages.marker.name, seen)
            action = pages.mark_store.undo(pages.marker.name, action_id)
    except Refused as refusal:
        return _refused(refusal)
    pages, name = _new_pages(), action.markable
    what = f"the rubric of {name}" if action.key == RUBRIC_KEY else name
    who = "you" if action.marker == pages.marker.name else action.marker
    notice = f"Undone, on {what}: {who} {_shortened(action.description)}."
    key = request.args.get("on", "") if action.key == RUBRIC_KEY else action.key
    if action_id is None and name in pages.markables and _queue(name).members(key):
        pages.reservations.reserve(name, key)
        page = pages.work(_queue(name), key, "", notice)
        return page, {"Content-Location": pages.address("mark", name, key)}
    _leave_the_work()
    return pages.history(None, notice), {"Content-Location": pages.address("history")}


def show_names() -> Reply:
    """Show or hide the students' names for this marker, and go back to the page they were on."""
    pages, back = _pages(), request.referrer or ""
    markers.show_names(pages.connection, pages.marker, shown=request.form.get("shown") == "yes")
    own_page = back.partition(pages.address())[2]
    return redirect(pages.address() + own_page, 303)


def _shortened(description: str) -> str:
    return description if len(description) <= 200 else f"{description[:150]}…{description[-40:]}"


def _change(name: str, key: str, save: Callable[[_OnShow], None]) -> Reply:
    """Call `save` to store a marker's change, unless the marker's page was out of date.

    Reply with the up-to-date page. `name` is the question or function, and `key` identifies the
    work that is being marked.
    """
    pages, shown = _pages(), request.args.get("of", "")
    try:
        with recording(pages.connection, g.results):
            on_show = _as_it_was_seen(name, key, shown)
            save(on_show)
            markable = pages.mark_store.markables()[name]
            basis = basis_of(markable, on_show.queue.members(key), on_show.content)
            seen = PageVersion(pages.mark_store.latest_action(), basis)
    except Refused as refusal:
        return _refused(refusal, name, key)
    pages = _new_pages()
    page = pages.work(_queue(name), key, shown, seen=seen)
    return page, {"Content-Location": pages.address("mark", name, key, of=shown)}


def _as_it_was_seen(name: str, key: str, shown: str) -> _OnShow:
    """Return the work that the marker was looking at. Raise Stale if it has changed since.

    `name` is the name of the question or function. `key` is the id of the mark being edited, which
    covers one student or a group with similar work. `shown` is the id of the one piece of work that
    was on the page.
    """
    pages = _pages()
    markable = pages.mark_store.markables().get(name)  # read again, now that nobody else can write
    if markable is None:
        raise Stale(_GONE)
    queue = pages.queue(markable)
    members = queue.members(key)
    if not any(shown in ("", member.own_key) for member in members):
        raise Stale(_GONE)
    work = queue.on_show(key, shown)
    seen = _number("seen") or 0
    editing.refuse_if_changed(pages.mark_store, pages.marker.name, key, members, seen)
    content = pages.work_store.of_student(work.student)[name][1]
    _refuse_if_regraded(basis_of(markable, members, content))
    return _OnShow(queue, key, work, content)


def _refuse_if_regraded(basis: str) -> None:
    if request.values.get("basis", basis) != basis:
        raise Stale("The batch has changed this since the page was shown. Here it is as it is now.")


def _save_mark(on_show: _OnShow) -> None:
    pages, form = _pages(), request.form
    queue, key, work, content = on_show
    markable = queue.markable
    mark = queue.marks.get(key) or queue.marks.get(work.group_key) or Mark()
    if "rejoin" in form:
        mark, description = Mark(), "put it back with its group"
    elif "confirm" in form:
        mark, description = editing.reapplied(markable, mark, mark, content), "kept the mark"
    elif "keep" in form and (earlier := pages.work_store.last_marked(work, queue.marks)):
        mark = editing.reapplied(markable, earlier[0], mark, content)
        description = "kept the earlier mark"
    else:
        mark, description = editing.edit_mark(markable, mark, content, form)
    # An empty mark is removed, unless it is what keeps a student apart from their group.
    is_apart = key != work.group_key and "rejoin" not in form
    stored = mark if is_apart or mark != Mark() else None
    pages.mark_store.save(pages.marker.name, markable.name, key, stored, description)
    if "comment" in form and "continues" in form:
        editing.merge_drafts(pages.mark_store, markable.name, key)


def _save_rubric(on_show: _OnShow) -> None:
    pages, markable = _pages(), on_show.queue.markable
    new_id = _FIRST_NEW_ITEM + pages.mark_store.latest_action()
    rubric, description = editing.edit_rubric(markable, request.form, new_id)
    pages.mark_store.save(pages.marker.name, markable.name, RUBRIC_KEY, rubric, description)


def _refused(refusal: Refused, name: str = "", key: str = "") -> Reply:
    """Build the HTTP 409 reply that tells a marker why their change was not saved.

    The reply is an up-to-date page with the reason on it. `name` is the question or function, and
    `key` identifies the work that was being marked. The page's JavaScript keeps what the marker had
    typed.
    """
    pages, notice, shown = _new_pages(), f"Not saved. {refusal}", request.args.get("of", "")
    headers = {"Grade-Stale": "yes"} if isinstance(refusal, Stale) else {}
    if name in pages.markables:
        queue = _queue(name)
        if queue.members(key):
            return pages.work(queue, key, shown, notice), 409, headers
        if work := _successor(name, shown):
            queue = _queue(name)  # A running batch may only just have added that work.
            key = queue.key_for(work)
            headers["Content-Location"] = pages.address("mark", name, key, of=work.own_key)
            pages.reservations.reserve(name, key)
            notice += " Here is that student's new work."
            return pages.work(queue, key, work.own_key, notice), 409, headers
    headers["Content-Location"] = pages.address()
    return pages.overview(notice), 409, headers


def _successor(name: str, own_key: str) -> StudentWork | None:
    """Return the work that a student handed in to replace the work whose id is `own_key`.

    `name` is the question or function that the work is for. Return None if there is no such work.
    """
    work_store = _pages().work_store
    for student in work_store.students_with(name, {own_key}):
        if current := work_store.of_student(student).get(name):
            return current[0]
    return None


def _leave_the_work() -> None:
    """Release the work that this request's browser tab had reserved, so others can mark it.

    Do nothing if the request does not say which tab it came from.
    """
    if TAB_HEADER in request.headers:
        _pages().reservations.release()


def _new_pages() -> Pages:
    """Create and return a new page renderer for this request, in case a rubric has changed."""
    old = _pages()
    pages = g.pages = Pages(old.connection, old.marker, old.tab, old.snapshots, old.counted)
    return pages


def _pages() -> Pages:
    pages: Pages = g.pages
    return pages


def _queue(name: str) -> Queue:
    return _pages().queue(_pages().markables.get(name) or abort(404))


def _number(name: str) -> int | None:
    """Return the request's query or form field `name` as an int, or None if it is absent.

    Abort with HTTP 400 if the field is not a whole number.
    """
    given = request.values.get(name)
    if given is None:
        return None
    if not (given.isdecimal() and len(given) < 15):
        abort(400)
    return int(given)
