"""The marking pages in Chromium, by keyboard."""

import re

import pytest

from benchmarks import answers
from tests.classroom.review.conftest import PICTURE, RIGHT, hand_in, press, settled
from tests.support import fits_and_satisfies_axe

LOOKS = [(width, scheme) for width in (1400, 375) for scheme in ("light", "dark")]


def test_the_keys_mark_comment_adjust_go_back_and_undo(room, tab):
    page = tab(*room.serve("Ana"))
    first = press(page, "n").url
    press(
        page,
        "1",
        "2",
        "3",
        "3",
        "c",
        "Note 1: no axes, nor a legend.",
        "Escape",
        "a",
        " -1",
        "Enter",
    )
    assert page.inner_text(".score").startswith("5/8")
    assert press(page, "n").url != first and page.input_value("#comment") == ""
    assert press(page, "p").url == first
    assert page.input_value("#comment") == "Note 1: no axes, nor a legend."
    assert press(press(page, "n"), "u").inner_text(".score").startswith("6/8")
    press(page, "r")
    page.get_by_label("The points of item 2").fill("1")  # and its own button is never pressed
    page.get_by_label("The words of item 1").fill("Shows them all")
    assert "Shows them all" in press(page, "Enter").inner_text("#item-1")
    assert page.inner_text(".score").startswith("5/8")
    assert press(page, "Escape", "0").inner_text(".score").startswith("0/8")
    page.goto(page.url.partition("mark/")[0] + room.path("bo", "descend"))
    press(page, "l", "Not added by hand.", "Escape", "n")
    assert (
        "Not added by hand."
        in page.goto(page.url.partition("?")[0] + room.path("cy", "descend")).text()
    )
    fits_and_satisfies_axe(page, LOOKS[1:3])
    page.goto(page.url.partition("mark/")[0] + room.path("ed", "why_it_rose"))
    page.get_by_text("Their answer to curves").click()  # Its picture is fetched only now.
    page.wait_for_function("() => document.querySelector('.code img').naturalWidth > 0")


def test_a_refusal_stops_the_keys_behind_it_and_keeps_the_comment(room, tab):
    ana, ben = room.serve("Ana", "Ben")
    page = tab(ana)
    here = press(page, "n").url
    path = here.removeprefix(ana.link)
    ben.get(path), ben.do(on=2)
    page.evaluate(
        "for (const key of '1n') document.body.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}))"
    )
    assert "Ben has just changed this" in settled(page).inner_text("#notice") and page.url == here
    room.kill()
    assert "Not saved" in press(page, "Escape", "c", "Kept here.", "Escape", "n").inner_text(
        "#notice"
    )
    room.serve()
    assert press(page, "Escape", "n").url != here
    assert ">Kept here.<" in ben.get(path).text


def test_every_page_fits_and_satisfies_axe(room, tab, visit):
    [ana] = room.serve("Ana")
    room.mark_all(ana)
    (
        ana.next("descend"),
        ana.do(points=5),
        ana.do(line=4, text="Which way?"),
        ana.do(comment="Close."),
    )
    long = "# Heading\n\n| a | b |\n|-|-|\n| 1 | 2 |\n\n$$" + "x + " * 60 + "1$$\n\n" + "word" * 80
    hand_in(room.folder, "ed", RIGHT, long, PICTURE)
    room.batch()
    page = tab(ana)
    works = [room.path(*which) for which in (("ed", "why_it_rose"), ("ed", "curves"), ("cy", "curves"), ("bo", "descend"), ("bo", "other code"), ("di", "curves", "own"))]  # fmt: skip
    for path in ("", "history", "mark/curves", "mark/descend", *works):
        assert page.goto(ana.link + path).ok
        fits_and_satisfies_axe(page, LOOKS)
    for file in (
        "students/bo/report.html",
        "students/ed/report.html",
        "index.html",
        "similar.html",
    ):
        visit(room.out / file, LOOKS)


def see_that_it_has(page, keys):
    if "Not saved" in settled(page).inner_text("#notice"):
        page.reload()
    for key in keys:
        if page.locator(f"#item-{key}[aria-pressed=false]").count():
            press(page, key)


@pytest.mark.parametrize("size", [20, pytest.param(200, marks=pytest.mark.slow)])
def test_two_markers_finish_a_class_though_the_server_is_killed(empty_room, tab, size):
    room = empty_room
    answers.write(size, room.folder / "in")
    room.batch()
    tabs = {name: tab(marker) for name, marker in zip("AB", room.serve("A", "B"), strict=True)}
    keys = {"A": "12", "B": "13"}  # which give 6 of 8 alike, and 9 or 7 of 12
    saved, is_killed = {}, False
    while working := {n: p for n, p in tabs.items() if p.locator("[data-key~=n]").count()}:
        on = {name: page.url for name, page in working.items() if "/mark/" in page.url}
        places = {name: url.split("/mark/")[1].partition("?")[0] for name, url in on.items()}
        assert len(set(places.values())) == len(places) and not saved.keys() & places.values()
        for name in on:
            for key in keys[name]:
                tabs[name].keyboard.press(key)
        if len(saved) >= size * 3 // 4 and not is_killed:  # with keys on their way
            room.kill()
            is_killed = True
            assert all(
                "Not saved" in press(settled(page), "n").inner_text("#notice")
                for page in tabs.values()
            )
            room.serve()
            assert len(room.query("SELECT key FROM state")) >= len(saved)
        for name, place in places.items():
            see_that_it_has(tabs[name], keys[name])
            saved[place] = name
        for page in working.values():
            page.keyboard.press("n")
        for page in working.values():
            settled(page)
    plots, explanations = size * 9 // 10 + 1, size * 8 // 10 + 2  # that differ
    assert is_killed and len(saved) == plots + explanations and set(saved.values()) == {"A", "B"}
    actions = room.query("SELECT topic || '/' || key, marker FROM actions")
    assert sorted(actions) == sorted([*saved.items()] * 2)
    for student, score in room.batch().items():
        written = saved[room.path(student, "why_it_rose").removeprefix("mark/")]
        checks = 30 if int(re.sub(r"\D", "", student)) % 4 == 3 else 80
        assert float(score) == checks + 6 + {"A": 9, "B": 7}[written]
