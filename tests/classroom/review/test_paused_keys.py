"""In Chromium, at a person's pace: no key does what the marker did not mean."""

import pytest

from tests.classroom.review.conftest import RIGHT, hand_in, settled
from tests.classroom.review.test_typing import WHY, SlowLink, mark_of, state

GAP_MS = 160  # long enough for a reply to arrive between two keys


def tap(page, *texts):
    for text in texts:
        for key in [text] if text in ("Escape", "Enter", "Space", "Shift+Tab") else text:
            page.keyboard.press(key)
            page.wait_for_timeout(GAP_MS)
    return settled(page)


def is_paused(page):
    return "The keys are paused" in page.inner_text("#notice")


@pytest.fixture
def desk(room, tab):
    """Ana has Ed's answer open, and has one action to undo."""
    ana, ben = room.serve("Ana", "Ben")
    ana.next("curves"), ana.do(on=1)
    return room, tab(ana, room.path("ed", WHY)), ben


@pytest.mark.parametrize("cause", ["marked", "item removed", "offline", "no such item"])
def test_after_a_key_that_did_nothing_the_rest_wait_for_escape(desk, cause):
    room, page, ben = desk
    ben.get(room.path("ed", WHY))
    if cause == "marked":
        ben.do(on=1), ben.do(on=2)
    elif cause == "item removed":
        ben.remove_item(1)
    before, here = state(room), page.url
    page.context.set_offline(cause == "offline")
    tap(page, "7" if cause == "no such item" else "1").context.set_offline(False)
    notice = page.inner_text("#notice")
    tap(page, "2un")
    assert is_paused(page) and page.inner_text("#notice") == notice
    assert state(room) == before and page.url == here
    assert not is_paused(tap(page, "Escape", "0")) and mark_of(room, "ed") == '{"items":[0]}'


def test_the_escape_that_ends_a_comment_does_not_end_a_pause(desk):
    room, page, ben = desk
    ben.get(room.path("ed", WHY)), ben.do(on=1), ben.do(comment="His.")
    before, here = state(room), page.url
    page.set_viewport_size({"width": 390, "height": 700})
    tap(page, "1c ok", "Escape", "1n")
    assert state(room) == before and page.url == here and is_paused(page)
    box, bar = (page.locator(name).bounding_box() for name in ("#comment", "#unsaved"))
    assert box["y"] > 0 and box["y"] + box["height"] <= bar["y"]
    assert not page.get_by_text("for another").is_visible()
    page.click("#save")
    assert (
        not is_paused(settled(page)) and mark_of(room, "ed") == '{"items":[1],"comment":"His. ok"}'
    )


def test_a_burst_that_began_before_its_page_arrived_is_ignored_whole(desk):
    room, page, _ = desk
    before, link = state(room), SlowLink(page)
    page.keyboard.type("n1", delay=GAP_MS)
    link.let_through()
    page.unroute("**/*")
    here = page.url
    assert is_paused(tap(page, "23n")) and state(room) == before and page.url == here
    page.click("h1")
    assert tap(page, "1").inner_text(".score").startswith("4/12")


@pytest.mark.parametrize("prose", ["but 2 run", "No, 2 run"])
def test_prose_outside_a_field_is_caught_and_can_become_the_comment(desk, prose):
    room, page, _ = desk
    before = state(room)
    assert is_paused(tap(page, prose, "Escape", "n")) and state(room) == before
    page.click("#save")
    assert not is_paused(settled(page)) and mark_of(room, "ed") == f'{{"comment":"{prose}"}}'


def test_a_slip_of_the_finger_costs_one_escape(desk):
    room, page, _ = desk
    tap(page, "w2", "Escape", "1")
    assert mark_of(room, "ed") == '{"items":[1]}' and not page.is_visible("#unsaved")


def test_a_comment_on_the_overview_undoes_nothing(desk):
    room, page, _ = desk
    before = state(room)
    tap(tap(page, "o"), "cuse 3")
    assert page.input_value("#ahead") == "use 3" and state(room) == before
    assert "no place for it" in page.inner_text("#unsaved") and not page.is_visible("#save")


def test_r_begins_an_item_and_an_edit_of_the_rubric_is_never_applied_unasked(desk):
    room, page, _ = desk
    before, here = state(room), page.url
    assert tap(page, "ruse 2").input_value("#new-text") == "use 2"
    page.fill("#new-points", "1")
    page.fill("#points-1", "2")
    tap(page, "Escape", "n")
    assert "apply to everybody" in page.inner_text("#notice")
    assert state(room) == before and page.url == here
    page.click("#save")
    assert "+2" in settled(page).inner_text("#item-1") and "use 2" in page.inner_text("#items")


def test_l_begins_a_comment_on_a_line_and_a_mark_can_stand_without_a_wait(room, tab):
    page = tab(*room.serve("Ana"), room.path("bo", "descend"))
    tap(page, "lno", "Enter", "Shift+Tab", "up", "Enter", "Escape")
    assert page.locator("#work .remark").all_inner_texts() == ["no", "up"]
    link = SlowLink(page)
    page.keyboard.type("0n", delay=GAP_MS)
    link.let_through()
    assert "/mark/" not in page.url and not is_paused(page)
    assert '"points":0' in mark_of(room, "bo", "descend")


def test_space_leaves_a_clicked_item_on_and_quick_undos_all_count(desk):
    room, page, _ = desk
    before = state(room)
    page.click("#item-1")
    assert tap(page, "Space", "23").inner_text(".score").startswith("12/12")
    link = SlowLink(page)
    page.keyboard.type("uuu", delay=GAP_MS)
    link.let_through()
    assert state(room) == before and not is_paused(page)


def test_a_comment_follows_a_replaced_answer_and_outlives_keeping_the_mark(desk):
    room, page, _ = desk
    tap(page, "1")
    hand_in(room.folder, "ed", RIGHT, "It is new.", b"")
    room.batch()
    tap(page, "cok", "Escape")
    assert "It is new." in page.inner_text("#work") and mark_of(room, "ed") is None
    page.click("#save")
    tap(settled(page), "k")
    assert mark_of(room, "ed") == '{"items":[1],"comment":"ok"}'
