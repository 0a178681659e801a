"""A Canvas on loopback, with a second host for its files.

It follows Canvas's published API and, where that is silent, the behaviour of Canvas's source.
"""

import itertools
import json
import re
import threading
from contextlib import contextmanager, suppress
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from math import ceil
from urllib.parse import parse_qs, urlencode, urlsplit

TOKEN = "7~s3cretT0kenOfTheInstructor"
DUE = "2026-03-21T03:59:59Z"  # 23:59 on the 20th in New York
_A = "/api/v1/courses/12/assignments/34"


class Canvas:
    def __init__(self):
        self.assignment = {"id": 34, "name": "Homework 2", "points_possible": 10, "due_at": DUE}
        self.assignment |= {"published": True, "grading_type": "points"}
        self.assignment |= {"group_category_id": None, "post_manually": False}
        self.late_policy = None
        self.page_size = 7
        self.upload_status = 302
        self.submissions, self.files, self.slots = {}, {}, {}
        self.groups = {}  # each user's present one; a submission keeps the one it was saved under
        self.inactive, self.test_student = set(), None
        self.log = []  # of (host, method, path, whether it had the token)
        self.interfere = lambda method, path, moment: None  # may give a status and a body
        self._ids = itertools.count(9001)

    def enrol(self, user, name, files=None, *, at="2026-03-20T12:00:00Z", group=None, **more):
        """With a group and files, the user was a member when the group handed those in."""
        self.submissions[user] = one = {
            "user_id": user,
            "user": {"id": user, "name": name, "login_id": f"u{user}", "sis_user_id": f"S{user}"},
            "group": _group(None),
            "cached_due_date": DUE,
            **dict.fromkeys(("submitted_at", "attempt", "entered_score", "grader_id", "posted_at")),
            "grade_matches_current_submission": True,
            "submission_comments": [],
        }
        if group:
            self.join(user, group)
        mates = [self.submissions[mate] for mate in self._team(user) if mate != user]
        if files and mates and mates[0]["attempt"]:
            shared = ("attachments", "submitted_at", "attempt", "group")
            one |= {name: mates[0][name] for name in shared}
        elif files:
            self.submit(user, files, at)
        one |= more

    def join(self, user, group):
        """Changes no submission."""
        self.assignment["group_category_id"] = 5
        self.groups[user] = group

    def submit(self, user, files, at="2026-03-20T12:00:00Z"):
        attachments = []
        for name, text in files.items():
            self.files[number := next(self._ids)] = text.encode()
            url = f"{self.site}/files/{number}/download?verifier=v"
            size = len(self.files[number])
            attachments.append({"id": number, "display_name": name, "size": size, "url": url})
        for member in self._team(user):
            one = self.submissions[member]
            one |= {"attachments": attachments, "submitted_at": at}
            one |= {"attempt": (one["attempt"] or 0) + 1, "group": _group(self.groups.get(user))}
            one["grade_matches_current_submission"] = one["entered_score"] is None

    def grade(self, user, mark):
        """Gives the mark to the user's present group, and returns whom it reached."""
        is_joint = not self.assignment.get("grade_group_students_individually")
        team = self._team(user) if is_joint else [user]
        reached = [m for m in team if m == user or not self.submissions[m].get("excused")]
        for one in map(self.submissions.get, reached):
            one |= {"entered_score": mark, "excused": False, "grader_id": 1}
            one |= {
                "grade_matches_current_submission": True,
                "group": _group(self.groups.get(user)),
            }
            if not self.assignment["post_manually"]:
                one["posted_at"] = DUE
        return reached

    def _team(self, user):
        group = self.groups.get(user)
        return [m for m in self.groups if self.groups[m] == group] if group else [user]

    def marks(self, field="entered_score"):
        views = {user: self._view(one) for user, one in self.submissions.items()}
        return {user: one[field] for user, one in views.items() if one[field] is not None}

    def comments(self):
        return {u: len(s["submission_comments"]) for u, s in self.submissions.items()}

    def writes(self):
        return [entry for entry in self.log if entry[1] != "GET"]

    def _view(self, one):
        times = [one[name] for name in ("submitted_at", "cached_due_date")]
        sent, due = (t and datetime.fromisoformat(t.replace("Z", "+00:00")) for t in times)
        seconds = max(0, (sent - due).total_seconds()) if sent and due else 0
        seconds = 0 if one.get("late_policy_status") == "none" else seconds
        rate = (self.late_policy or {}).get("late_submission_deduction", 0)
        rate *= one["grade_matches_current_submission"]  # New work waits for a new mark.
        mark, off = one["entered_score"], ceil(seconds / 86400) * rate / 10
        late = {"late": seconds > 0, "seconds_late": seconds, "points_deducted": off or None}
        view = late | {"score": None if mark is None else max(0, mark - off)} | one
        if self.assignment.get("anonymize_students"):
            del view["user"]
        return view

    def api(self, method, path, query, body):
        if path == "/api/v1/courses/12":
            return 200, {"id": 12, "time_zone": "America/New_York"}, {}
        if path == "/api/v1/courses/12/late_policy" and self.late_policy:
            return 200, {"late_policy": self.late_policy}, {}
        if path == _A:
            return 200, self.assignment, {}
        if (listed := self._list(path, query)) is not None:
            return self._page(path, query, listed)
        if found := re.fullmatch(r"/files/(\d+)/download", path):
            return 302, "", {"Location": f"{self.storage}/blob/{found[1]}"}
        if found := re.fullmatch(r"/api/v1/files/(\d+)/create_success", path):
            self.slots[int(found[1])]["confirmed"] = True
            return 200, {"id": int(found[1])}, {}
        found = re.fullmatch(rf"{_A}/submissions/(\d+)(/comments/files)?", path)
        if not (found and int(found[1]) in self.submissions):
            return 404, {"errors": [{"message": "The specified resource does not exist."}]}, {}
        return self._for_one(method, int(found[1]), found[2], parse_qs(body.decode()))

    def _list(self, path, query):
        if path == f"{_A}/submissions":
            assert "user" in query["include[]"]
            return [self._view(s) for u, s in self.submissions.items() if u not in self.inactive]
        if path == "/api/v1/courses/12/users":
            assert query["enrollment_type[]"] == ["student_view"]
            return [{"id": self.test_student}] if self.test_student else []
        if path == "/api/v1/group_categories/5/groups":
            return [_group(group) for group in sorted(set(self.groups.values()) - {None})]
        if path == "/api/v1/group_categories/5/users":
            assert query["unassigned"] == ["true"]
            return [{"id": user} for user in self.submissions if not self.groups.get(user)]
        if found := re.fullmatch(r"/api/v1/groups/(\d+)/users", path):
            left_out = self.inactive if query.get("exclude_inactive") == ["true"] else ()
            members = [user for user, group in self.groups.items() if group == int(found[1])]
            return [{"id": user} for user in members if user not in left_out]
        return None

    def _page(self, path, query, listed):
        page = int(query.pop("page", ["1"])[0])
        size = min(int(query.get("per_page", ["10"])[0]), self.page_size)
        url = f"{self.site}{path}?{urlencode(query, doseq=True)}&page="
        link = f'<{url}{page}>; rel="current"'
        link += f',<{url}{page + 1}>; rel="next"' * (page * size < len(listed))
        return 200, listed[(page - 1) * size : page * size], {"link": link}

    def _for_one(self, method, user, is_upload, form):
        one = self.submissions[user]
        if is_upload:
            self.slots[number := next(self._ids)] = {"user": user, "name": form["name"][0]}
            slot = {"upload_url": f"{self.storage}/upload", "upload_params": {"key": str(number)}}
            return 200, slot, {}
        if method != "PUT":
            return 200, self._view(one), {}
        if self.assignment.get("in_closed_grading_period"):
            return 401, {"status": "unauthorized", "errors": [{"message": "not authorized"}]}, {}
        reached = [user]
        if mark := form.get("submission[posted_grade]"):
            reached = self.grade(user, float(mark[0]))
        if text := form.get("comment[text_comment]"):
            slots = [self.slots[int(number)] for number in form["comment[file_ids][]"]]
            assert all(slot["confirmed"] and slot["user"] == user for slot in slots)
            is_for_group = form.get("comment[group_comment]") == ["true"]
            comment = {"comment": text[0], "page": slots[0]["content"], "group": is_for_group}
            for member in self._team(user) if is_for_group else [user]:
                self.submissions[member]["submission_comments"].append(comment)
                self.submissions[member]["group"] = _group(self.groups.get(user))
        everyone = [self._view(self.submissions[member]) for member in reached]
        return 200, self._view(one) | {"all_submissions": everyone}, {}

    def store(self, method, path, query, body):
        if method == "GET":
            return 200, self.files[int(path.rpartition("/")[2])], {}
        parts = re.findall(rb'(?s); name="(\w+)".*?\r\n\r\n(.*?)\r\n--', body)
        assert [name for name, _ in parts] == [b"key", b"file"]
        number, is_complete = int(parts[0][1]), self.upload_status == 201
        self.slots[number] |= {"content": parts[1][1].decode(), "confirmed": is_complete}
        location = {"Location": f"{self.site}/api/v1/files/{number}/create_success"}
        return self.upload_status, {"id": number} if is_complete else "", location


def _group(number):
    return {"id": number, "name": number and f"Team {number}"}


def _handler(canvas, host):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            url = urlsplit(self.path)
            has_token = TOKEN in f"{self.headers}{self.path}{body}"
            canvas.log.append((host, self.command, url.path, has_token))
            reply = canvas.interfere(self.command, url.path, "before")
            if (
                not reply
                and host == "canvas"
                and self.headers["Authorization"] != f"Bearer {TOKEN}"
            ):
                reply = 401, {"errors": []}, {"WWW-Authenticate": 'Bearer realm="canvas-lms"'}
            if not reply:
                serve = canvas.api if host == "canvas" else canvas.store
                reply = serve(self.command, url.path, parse_qs(url.query), body)
                reply = canvas.interfere(self.command, url.path, "after") or reply
            with suppress(ConnectionError):  # The client may have been killed.
                self.reply(*reply)

        def reply(self, status, content, headers=None):
            if not isinstance(content, bytes):
                content = (content if isinstance(content, str) else json.dumps(content)).encode()
            self.send_response(status)
            for name, value in {**(headers or {}), "Content-Length": len(content)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_PUT = do_POST = answer

        def log_message(self, *_):
            pass

    return Handler


@contextmanager
def serving():
    canvas = Canvas()
    servers = [
        ThreadingHTTPServer(("127.0.0.1", 0), _handler(canvas, h)) for h in ("canvas", "files")
    ]
    canvas.site, canvas.storage = (f"http://127.0.0.1:{s.server_port}" for s in servers)
    canvas.address = f"{canvas.site}/courses/12/assignments/34"
    for server in servers:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield canvas
    finally:
        for server in servers:
            server.shutdown()
            server.server_close()
