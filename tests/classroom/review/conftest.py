import html
import re
import secrets
import shutil
import sqlite3
from contextlib import closing
from urllib.parse import urljoin

import pytest
import requests

from benchmarks import answers
from benchmarks.answers import COMMON, COURSE
from tests.support import batch, grades, save, start

RIGHT = (COURSE / "solutions/rates/alternatives/loops.py").read_text("utf-8")
UPHILL = RIGHT.replace("theta - rate", "theta + rate")
PICTURE = bytes.fromhex(
    "89504e470d0a1a0a0000000d4948445200000001000000010802000000907753de0000000c49444154789c63f8cfc0"
    "000003010100c9fe92ef0000000049454e44ae426082"
)
# Ada and Bo give one answer; Cy and Di none. Bo and Cy go uphill, in other words.
CLASS = {
    "ada_lovelace": (RIGHT, COMMON, PICTURE + b"1"),
    "bo": (UPHILL, COMMON.replace(" ", "\n"), PICTURE + b"2"),
    "cy": ("# By Cy\n\n" + UPHILL.replace("slopes", "parts"), "", b""),
    "di": (RIGHT, "", b""),
    "ed": (RIGHT, r"Each step *overshoots*, as $\alpha > 2/\lambda$.", PICTURE + b"3"),
}


def hand_in(folder, student, code, answer, picture, as_notebook=False):
    shutil.rmtree(folder / "in" / student, ignore_errors=True)
    save(folder / "in" / student, answers.files(code, answer, picture, as_notebook=as_notebook))


class Marker:
    """Does over HTTP what the page's forms do, in one tab."""

    def __init__(self, link):
        self.link, self.session = link, requests.Session()
        self.session.trust_env = False  # No proxy.
        self.session.headers["Grade-Tab"] = secrets.token_hex(8)

    def get(self, path="", **options):
        self.page = self.session.get(urljoin(self.link, path), **options)
        return self.page

    def post(self, path, **form):
        self.page = self.session.post(urljoin(self.link, path), form)
        return self.page

    def next(self, topic, after=""):
        """The key of what it was handed, if anything."""
        address = self.post(f"next/{topic}", after=after).headers.get("Content-Location")
        return address and address.rpartition("/")[2]

    def do(self, kind="mark", **form):
        """On the page that is open, as it was when it was opened."""
        action = re.search(rf'action="(/[^/"]+/{kind}/[^"]+)"', self.page.text)[1]
        return self.post(html.unescape(action), **form)

    def remove_item(self, item):
        """Remove a rubric item, and say yes if the page asks."""
        page = self.do("rubric", item=item, remove="").text
        if asked := re.search(r'id="really" name="remove" value="(\d+)"', page):
            self.do("rubric", item=item, remove=asked[1])


class Room:
    """A results folder for rates, with its server."""

    def __init__(self, folder):
        self.folder, self.out, self.server, self.port = folder, folder / "out", None, 0

    def batch(self, *flags, cwd=COURSE):
        self.shown = batch(self.folder / "in", self.out, *flags, name="rates", cwd=cwd).stdout
        self.rows = grades(self.out)
        return {student: row["score"] for student, row in self.rows.items()}

    def serve(self, *names, flags=()):
        self.kill()
        markers = [word for name in names for word in ("--marker", name)]
        self.server = start("review", self.out, "--port", self.port, *markers, *flags)
        links = []
        while "Ctrl-C" not in (line := self.server.stdout.readline()):
            assert line, "the server has ended"
            links += re.findall(r"http\S+", line)
        self.port = int(re.search(r":(\d+)/", links[0])[1])
        return [Marker(link) for link in links]

    def kill(self):
        if self.server:
            self.server.kill()
            self.server.communicate()
            self.server = None

    def query(self, sql, *values):
        with closing(sqlite3.connect(self.out / "private/review.sqlite")) as database:
            return database.execute(sql, values).fetchall()

    def path(self, student, topic, key="shared"):
        sql = f"SELECT {key} FROM parts WHERE student = ? AND topic = ? AND is_current"
        return f"mark/{topic}/{self.query(sql, student, topic)[0][0]}"

    def report(self, student):
        return html.unescape((self.out / "students" / student / "report.html").read_text("utf-8"))

    def mark_all(self, marker):
        """Items 1 and 2 for everything: 6 of 8, and 9 of 12."""
        for topic in ("curves", "why_it_rose"):
            while marker.next(topic):
                marker.do(on=1), marker.do(on=2)


@pytest.fixture(scope="session")
def graded_class(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    for number, (student, work) in enumerate(CLASS.items()):
        hand_in(folder, student, *work, as_notebook=number % 2)
    Room(folder).batch()
    return folder


@pytest.fixture
def empty_room(tmp_path):
    yield (room := Room(tmp_path))
    room.kill()


@pytest.fixture
def room(graded_class, empty_room):
    shutil.copytree(graded_class, empty_room.folder, dirs_exist_ok=True)
    return empty_room


@pytest.fixture
def tab(browser):
    contexts = []

    def opened(marker, path=""):
        contexts.append(browser().new_context())
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: pytest.fail(str(error)))
        page.goto(marker.link + path)
        return page

    yield opened
    for context in contexts:
        context.close()


def settled(page):
    page.wait_for_selector("body:not([aria-busy=true])")
    return page


def press(page, *keys):
    """Without waiting between them, as a quick marker does."""
    for key in keys:
        page.keyboard.press(key) if key[1:] and " " not in key else page.keyboard.type(key)
    return settled(page)
