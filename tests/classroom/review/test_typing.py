"""In Chromium: typed text never becomes shortcut keys, and is never lost."""

import pytest

from tests.classroom.review.conftest import press, settled

WHY = "why_it_rose"
REST = " but you ought to number 1, 2 and 0 up."  # full of shortcut keys


@pytest.fixture
def marked(room):
    """Ana has marked the plots, so that a stray `u` would have something to undo."""
    ana, ben = room.serve("Ana", "Ben")
    while ana.next("curves"):
        ana.do(on=1)
    return room, ana, ben


def state(room):
    return dict(room.query("SELECT topic || '/' || key, value FROM state"))


def mark_of(room, student, topic=WHY):
    return state(room).get(room.path(student, topic).removeprefix("mark/"))


class SlowLink:
    """Holds the page's requests back until they are let through."""

    def __init__(self, page):
        self.page, self.held = page, []
        page.route("**/*", lambda route: self.held.append(route))
        # The browser takes a moment to begin, and a request could slip through until then.
        page.route("**/probe", lambda route: route.fulfill(status=299))
        while page.evaluate("fetch('/probe').then(reply => reply.status)") != 299:
            page.wait_for_timeout(20)

    def wait_for_a_request(self):
        while not self.held:
            self.page.wait_for_timeout(20)

    def let_through(self):
        self.wait_for_a_request()
        while self.held or self.page.get_attribute("body", "aria-busy") == "true":
            if self.held:
                self.held.pop(0).continue_()
            self.page.wait_for_timeout(20)


@pytest.mark.parametrize("is_slow", [False, True])
def test_typing_on_after_a_refused_autosave_changes_no_mark(marked, tab, is_slow):
    room, ana, ben = marked
    page = tab(ana, room.path("ed", WHY))
    ben.get(room.path("ed", WHY)), ben.do(on=1), ben.do(on=2), ben.do(comment="His.")
    before, link = state(room), is_slow and SlowLink(page)
    page.keyboard.type("cGood,")
    if link:
        link.wait_for_a_request()
        page.keyboard.type(REST)
        link.let_through()
    page.wait_for_selector("#notice:has-text('Ben has just changed this')")
    page.keyboard.type(REST)
    typed = "Good," + REST * (1 + is_slow)
    page.wait_for_timeout(1000)  # An autosave would have begun by now.
    press(page, "Escape", "0", "u", "n")  # by one who has not looked up
    assert page.input_value("#comment") == typed and state(room) == before
    assert page.inner_text(".score").startswith("9/12") and "“His.”" in page.inner_text("#unsaved")
    page.click("#save")
    link.let_through() if link else settled(page)
    assert mark_of(room, "ed") == f'{{"items":[1,2],"comment":"{typed}"}}'


def test_refused_text_can_be_discarded(marked, tab):
    room, ana, ben = marked
    page = tab(ana, room.path("ed", WHY))
    ben.get(room.path("ed", WHY)), ben.do(comment="His.")
    press(page, "c", "Hers. ", "Escape").click("#discard")
    assert press(page, "1").input_value("#comment") == "His."
    assert mark_of(room, "ed") == '{"items":[1],"comment":"His."}'


def test_over_a_slow_link_no_key_acts_on_a_page_that_has_not_arrived(marked, tab):
    room, ana, _ = marked
    page = tab(ana, room.path("bo", WHY))
    before, link = state(room), SlowLink(page)
    page.keyboard.type("n1uun")
    link.let_through()
    assert "have been ignored" in page.inner_text("#notice") and state(room) == before

    left = page.url
    page.keyboard.press("Escape")
    page.keyboard.type(f"ncGood,{REST}")
    link.let_through()
    page.keyboard.type(REST)
    assert page.url != left and page.input_value("#comment") == f"Good,{REST}{REST}"
    page.keyboard.press("Escape")
    link.let_through()
    saved = {page.url.partition("/mark/")[2]: f'{{"comment":"Good,{REST}{REST}"}}'}
    assert state(room) == before | saved


def test_a_page_is_not_left_while_it_is_typed_on(marked, tab):
    room, ana, _ = marked
    page = tab(ana, room.path("ed", WHY))
    before, here, link = state(room), page.url, SlowLink(page)
    page.click("#next")
    link.wait_for_a_request()
    page.click("#comment")
    page.keyboard.type("Wait,")
    link.let_through()
    page.keyboard.type(REST)
    assert page.url == here and page.input_value("#comment") == f"Wait,{REST}"
    assert state(room).items() >= before.items()


def test_text_for_a_page_that_never_arrives_stays_on_show(marked, tab):
    room, ana, _ = marked
    page = tab(ana, room.path("ed", WHY))
    before, link = state(room), SlowLink(page)
    page.keyboard.type("ncGood,")
    link.wait_for_a_request()
    link.held.pop().abort()
    settled(page).keyboard.type(REST)
    assert page.input_value("#ahead") == f"Good,{REST}" and state(room) == before
    assert "Not saved" in page.inner_text("#notice")


def test_an_undo_takes_back_what_was_typed_last_though_the_link_was_slow(marked, tab):
    room, ana, _ = marked
    page = tab(ana, room.path("ed", WHY))
    link = SlowLink(page)
    page.keyboard.type("12a-1\n")
    link.let_through()
    assert page.inner_text(".score").startswith("8/12")
    page.keyboard.press("u")
    link.let_through()
    assert page.inner_text(".score").startswith("9/12")


def test_a_line_keeps_every_comment_though_they_are_typed_without_a_pause(marked, tab):
    room, ana, _ = marked
    page = tab(ana, room.path("bo", "descend"))
    before, link = state(room), SlowLink(page)
    page.click("#on-line")
    page.keyboard.type("Which way?\nTurn it")
    link.let_through()
    page.keyboard.type(" round.\n")
    link.let_through()
    assert page.locator("#work .remark").all_inner_texts() == ["Which way?", "Turn it round."]
    page.get_by_text("Remove").first.dblclick()
    link.let_through()
    assert page.locator("#work .remark").all_inner_texts() == ["Turn it round."]
    assert state(room).items() > before.items()
    room.batch()
    assert "Turn it round." in room.report("cy")


def test_a_key_is_refused_once_its_item_has_left_the_rubric(marked, tab):
    room, ana, ben = marked
    page = tab(ana, room.path("ed", WHY))
    ben.get(room.path("bo", WHY)), ben.remove_item(1)
    before, link = state(room), SlowLink(page)
    page.keyboard.type("21n")
    link.let_through()
    assert "Ben has just changed the rubric" in page.inner_text("#notice")
    assert state(room) == before and not page.locator("#item-1").count()


def test_a_rubric_edit_outlives_the_item_that_it_was_for(marked, tab):
    room, ana, ben = marked
    page = tab(ana, room.path("ed", WHY))
    press(page, "r").get_by_label("The words of item 1").fill("Names it")
    ben.get(room.path("bo", WHY)), ben.remove_item(1)
    before = state(room)
    press(page, "Enter", REST)
    settled(page).keyboard.type(REST)
    assert page.input_value("#text-1") == f"Names it{REST}{REST}" and state(room) == before


def test_a_reload_warns_of_any_text_that_is_not_saved(marked, tab):
    room, ana, _ = marked
    page, warnings = tab(ana), []
    page.on("dialog", lambda dialog: (warnings.append(dialog.type), dialog.accept()))
    for topic, field in (("descend", "#on-line"), (WHY, "#text-1"), (WHY, "#new-text")):
        page.goto(ana.link + room.path("bo", topic))
        press(page, "r").click(field)
        page.keyboard.type("More")
        assert not warnings
        page.reload()
        assert warnings.pop() == "beforeunload"


def test_a_second_tab_holds_its_answer_until_it_is_left(marked, tab):
    room, ana, ben = marked
    first, second = tab(ana, room.path("bo", WHY)), tab(ana, room.path("di", WHY))
    first.get_by_text("Mark this one apart").click()
    settled(first)
    assert f"mark/{WHY}/{ben.next(WHY)}" == room.path("ed", WHY)
    ben.do(on=1)
    assert ben.next(WHY) is None
    press(second, "o")
    assert f"mark/{WHY}/{ben.next(WHY)}" == room.path("di", WHY)
