"""No two tabs are handed one answer, and a change from a page that is out of date is refused."""

import pytest

from benchmarks.answers import COMMON
from tests.classroom.review.conftest import RIGHT, Marker, hand_in

WHY = "why_it_rose"


def test_two_markers_are_never_handed_one_answer_nor_overwrite_each_other(room):
    ana, ben = room.serve("Ana", "Ben")
    hers, his = ana.next(WHY), ben.next(WHY)
    assert hers != his and ben.next(WHY, after=his) not in (hers, his)
    assert "Ana has this open" in ben.get(f"mark/{WHY}/{hers}").text
    ana.do(on=1), ana.do(comment="Hers.")
    refusal = ben.do(comment="His.")
    assert refusal.status_code == 409
    assert "Ana has just changed this" in refusal.text and ">Hers.</textarea>" in refusal.text
    assert "9/12" in ben.do(on=2).text  # now that he has seen it
    assert "Ben has changed that since" in ana.post("undo").text
    assert "9/12" in ana.get(f"mark/{WHY}/{hers}").text


def test_a_member_who_is_opened_apart_keeps_the_whole_group_from_others(room):
    ana, ben = room.serve("Ana", "Ben")
    ana.get(room.path("bo", WHY, "own"))
    handed = {ben.next(WHY, after=after) for (after,) in room.query("SELECT shared FROM parts")}
    assert {f"mark/{WHY}/{key}" for key in handed} == {room.path("di", WHY), room.path("ed", WHY)}
    ana.get()  # She has left it.
    assert f"mark/{WHY}/{ben.next(WHY)}" in (room.path("bo", WHY), room.path("di", WHY))
    assert room.query("SELECT marker FROM claims") == [("Ben",)]


def test_each_tab_holds_its_own_answer(room):
    ana, ben = room.serve("Ana", "Ben")
    second, third = Marker(ana.link), Marker(ana.link)
    handed = [tab.next(WHY) for tab in (ana, second, ben, third)]
    assert len(set(handed[:3])) == 3 and handed[3] is None


# Where the page is open, where the other tab acts, what it does, and what the refusal says.
CHANGES = [
    ("shared", "shared", ("mark", {"on": 2}), "changed this"),
    ("own", "shared", ("mark", {"on": 3}), "changed this"),
    ("shared", "own", ("mark", {"off": 3}), "changed who is marked with this group"),
    ("shared", "own", ("mark", {"rejoin": ""}), "changed who is marked with this group"),
    ("shared", "shared", ("rubric", {"item": 2, "text": "New", "points": 1}), "changed the rubric"),
]


@pytest.mark.parametrize("is_own_tab", [False, True])
def test_a_change_is_refused_if_its_page_did_not_see_the_last_one(room, is_own_tab):
    ana, ben = room.serve("Ana", "Ben")
    other = Marker(ana.link) if is_own_tab else ben
    for hers, theirs, (kind, form), said in CHANGES:
        ana.get(room.path("bo", WHY, hers))
        other.get(room.path("bo", WHY, theirs))
        assert other.do(kind, **form).ok
        before = room.query("SELECT * FROM state")
        assert ana.do(on=1).status_code == 409
        assert (f"You have {said} in another tab" if is_own_tab else said) in ana.page.text
        assert room.query("SELECT * FROM state") == before


def test_undo_leaves_alone_what_was_done_in_another_tab(room):
    [ana] = room.serve("Ana")
    second = Marker(ana.link)
    ana.next(WHY), ana.do(on=1), second.next(WHY), second.do(on=2)
    assert "in another tab, so nothing was undone" in ana.post("undo?seen=1").text
    assert room.query("SELECT count(*) FROM state") == [(2,)]


def test_a_change_is_refused_once_a_batch_has_added_to_the_group(room):
    [ana] = room.serve("Ana")
    ana.get(room.path("bo", WHY))
    hand_in(room.folder, "fay", RIGHT, COMMON, b"")
    room.batch()
    assert ana.do(on=1).status_code == 409 and "3 students</strong>" in ana.page.text
    assert ana.do(on=1).ok
