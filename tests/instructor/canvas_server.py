"""A Canvas on loopback, with a second host for its files. It follows Canvas's published API."""

import itertools
import json
import re
import threading
from contextlib import contextmanager, suppress
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from math import ceil
from urllib.parse import parse_qs, urlsplit

TOKEN = "7~s3cretT0kenOfTheInstructor"
DUE = "2026-03-21T03:59:59Z"  # 23:59 on the 20th in New York
_A = "/api/v1/courses/12/assignments/34"


class Canvas:
    def __init__(self):
        self.assignment = {"id": 34, "name": "Homework 2", "points_possible": 10, "due_at": DUE}
        self.assignment |= {"published": True, "grading_type": "points"}
        self.late_policy = None
        self.page_size = 7
        self.upload_status = 302
        self.submissions, self.files, self.slots = {}, {}, {}
        self.log = []  # of (host, method, path, whether it had the token)
        self.interfere = lambda method, path, moment: None  # may give a status and a body
        self._ids = itertools.count(9001)

    def enrol(self, user, name, files=None, *, at="2026-03-20T12:00:00Z", group=None, **more):
        mates = [s for s in self.submissions.values() if group and s["group"]["id"] == group]
        self.submissions[user] = {
            "user_id": user,
            "user": {"id": user, "name": name, "login_id": f"u{user}", "sis_user_id": f"S{user}"},
            "group": {"id": group, "name": group and f"Team {group}"},
            "cached_due_date": DUE,
            **dict.fromkeys(("submitted_at", "attempt", "entered_score", "grader_id")),
            "submission_comments": [],
            **more,
        }
        if mates:
            shared = ("attachments", "submitted_at", "attempt")
            self.submissions[user] |= {name: mates[0].get(name) for name in shared}
        elif files:
            self.submit(user, files, at)

    def submit(self, user, files, at="2026-03-20T12:00:00Z"):
        attachments = []
        for name, text in files.items():
            self.files[number := next(self._ids)] = text.encode()
            url = f"{self.site}/files/{number}/download?verifier=v"
            size = len(self.files[number])
            attachments.append({"id": number, "display_name": name, "size": size, "url": url})
        one = self.submissions[user]
        one |= {
            "attachments": attachments,
            "submitted_at": at,
            "attempt": (one["attempt"] or 0) + 1,
        }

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
        mark, off = one["entered_score"], ceil(seconds / 86400) * rate / 10
        late = {"late": seconds > 0, "seconds_late": seconds, "points_deducted": off or None}
        return late | {"score": None if mark is None else max(0, mark - off)} | one

    def api(self, method, path, query, body):
        if path == "/api/v1/courses/12":
            return 200, {"id": 12, "time_zone": "America/New_York"}, {}
        if path == "/api/v1/courses/12/late_policy" and self.late_policy:
            return 200, {"late_policy": self.late_policy}, {}
        if path == _A:
            return 200, self.assignment, {}
        if path == f"{_A}/submissions":
            return self._page(query)
        if found := re.fullmatch(r"/files/(\d+)/download", path):
            return 302, "", {"Location": f"{self.storage}/blob/{found[1]}"}
        if found := re.fullmatch(r"/api/v1/files/(\d+)/create_success", path):
            self.slots[int(found[1])]["confirmed"] = True
            return 200, {"id": int(found[1])}, {}
        found = re.fullmatch(rf"{_A}/submissions/(\d+)(/comments/files)?", path)
        if not (found and int(found[1]) in self.submissions):
            return 404, {"errors": [{"message": "The specified resource does not exist."}]}, {}
        return self._for_one(method, int(found[1]), found[2], parse_qs(body.decode()))

    def _page(self, query):
        page, listed = int(query.get("page", ["1"])[0]), list(self.submissions.values())
        assert "user" in query["include[]"]
        size = min(int(query.get("per_page", ["10"])[0]), self.page_size)
        url = f"{self.site}{_A}/submissions?include[]=user&per_page={size}&page="
        link = f'<{url}{page}>; rel="current"'
        link += f',<{url}{page + 1}>; rel="next"' * (page * size < len(listed))
        return 200, list(map(self._view, listed[(page - 1) * size : page * size])), {"link": link}

    def _for_one(self, method, user, is_upload, form):
        one = self.submissions[user]
        if is_upload:
            self.slots[number := next(self._ids)] = {"user": user, "name": form["name"][0]}
            slot = {"upload_url": f"{self.storage}/upload", "upload_params": {"key": str(number)}}
            return 200, slot, {}
        if method == "PUT" and (mark := form.get("submission[posted_grade]")):
            is_joint = not self.assignment.get("grade_group_students_individually")
            for other in self.submissions.values():
                if other is one or (
                    is_joint and one["group"]["id"] and other["group"] == one["group"]
                ):
                    other |= {"entered_score": float(mark[0]), "excused": False, "grader_id": 1}
        if method == "PUT" and (text := form.get("comment[text_comment]")):
            slots = [self.slots[int(number)] for number in form["comment[file_ids][]"]]
            assert all(slot["confirmed"] and slot["user"] == user for slot in slots)
            one["submission_comments"].append({"comment": text[0], "page": slots[0]["content"]})
        return 200, self._view(one), {}

    def store(self, method, path, query, body):
        if method == "GET":
            return 200, self.files[int(path.rpartition("/")[2])], {}
        parts = re.findall(rb'(?s); name="(\w+)".*?\r\n\r\n(.*?)\r\n--', body)
        assert [name for name, _ in parts] == [b"key", b"file"]
        number, is_complete = int(parts[0][1]), self.upload_status == 201
        self.slots[number] |= {"content": parts[1][1].decode(), "confirmed": is_complete}
        location = {"Location": f"{self.site}/api/v1/files/{number}/create_success"}
        return self.upload_status, {"id": number} if is_complete else "", location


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
